# Rscript tests/reference/selection.R > tests/reference/selection.json
suppressMessages({library(car); library(lmerTest); library(MASS); library(nlme); library(pscl)})
set.seed(5)
n <- 72
d <- data.frame(x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2), f = sample(letters[1:3], n, TRUE),
                g = rep(1:12, 6), t = 1:n, w = sample(1:4, n, TRUE))
mu <- exp(0.5 + 0.2 * d$x + 0.4 * (d$f == "b") + rnorm(12, 0, 0.25)[d$g])
d$y <- round(rgamma(n, 8, 8 / mu), 3)
d$count <- rnbinom(n, mu = mu, size = 4)
d$yes <- rbinom(n, 1, plogis(log(mu) - 1.6))
d$sparse <- d$count * rbinom(n, 1, plogis(0.8 - d$z))
tight <- glm.control(1e-13, 200)

aicc <- function(fit, jacobian = 0) {
  k <- attr(logLik(fit), "df")
  AIC(fit) + 2 * jacobian + 2 * k * (k + 1) / (n - k - 1)
}
tests <- function(table, statistic) {
  table <- table[!rownames(table) %in% c("Residuals", "<none>"), ]
  list(term = I(rownames(table)), statistic = I(table[[grep(statistic, names(table))]]), p_value = I(table[[ncol(table)]]))
}
typed <- function(response, family, test, statistic) lapply(c(`2` = 2, `3` = 3), function(type) {
  fit <- glm(reformulate("x * f + z + offset(log(w) / 40)", response), family, d, contrasts = list(f = contr.sum),
             control = tight)
  tests(Anova(fit, type = type, test.statistic = test), statistic)
})
rights <- c("1", "x", "f", "x + f", "x + f + x:f")
ranked <- function(fitter) sort(sapply(rights, function(right) aicc(fitter(right)), USE.NAMES = FALSE))
whole <- glm.nb(count ~ x + f, d, control = tight)
inflated <- function(formula) as.numeric(logLik(zeroinfl(formula, d, reltol = 1e-14)))
power <- nls(y ~ a * x^b, d, list(a = 1, b = 1))

cat(jsonlite::toJSON(digits = NA, dataframe = "columns", auto_unbox = TRUE, list(
  data = d,
  densities = c(aicc(lm(y ~ x, d)), aicc(lm(log(y) ~ x, d), sum(log(d$y))),
                aicc(glm(y ~ x, Gamma("log"), d, control = tight)), aicc(power),
                aicc(lmer(y ~ x + (1 | g), d, REML = FALSE))),
  restricted = c(aicc(lmer(y ~ x + (1 | g), d)), aicc(lmer(y ~ x + (1 | f), d)), aicc(gls(y ~ x, d, corAR1(form = ~t)))),
  counts = c(aicc(glm(count ~ x + f, poisson, d)), aicc(whole)),
  binomial = typed("yes", binomial, "LR", "LR Chisq"),
  poisson = typed("count", poisson, "LR", "LR Chisq"),
  quasipoisson = typed("count", quasipoisson, "F", "F value"),
  gamma = typed("y", Gamma, "F", "F value"),
  negative_binomial = 2 * c(logLik(whole) - logLik(update(whole, ~ f)), logLik(whole) - logLik(update(whole, ~ x))),
  drop_lm = tests(drop1(lm(y ~ x * f + z, d, weights = w), test = "F"), "F value"),
  drop_glm = tests(drop1(glm(count ~ x * f + z, poisson, d, control = tight), test = "LRT"), "LRT"),
  drop_lmer = tests(drop1(lmer(y ~ x * f + z + (1 | g), d)), "F value"),
  select_lm = ranked(function(right) lm(reformulate(right, "y"), d, weights = w)),
  select_glm = ranked(function(right) glm(reformulate(right, "yes"), binomial, d)),
  select_negative_binomial = ranked(function(right) glm.nb(reformulate(right, "count"), d)),
  select_lmer = ranked(function(right) lmer(reformulate(c(right, "(1 | g)"), "y"), d, REML = FALSE)),
  select_gls = ranked(function(right) gls(reformulate(right, "y"), d, corAR1(form = ~t), method = "ML")),
  select_variance = ranked(function(right) gls(reformulate(right, "y"), d, weights = varPower(form = ~x), method = "ML")),
  zeros = list(plain = as.numeric(logLik(glm(sparse ~ x, poisson, d))), constant = inflated(sparse ~ x | 1),
               whole = inflated(sparse ~ x | z), flat = inflated(sparse ~ 1 | z)),
  spread = anova(gls(y ~ x, d, method = "ML"), gls(y ~ x, d, weights = varPower(form = ~x), method = "ML"))$L.Ratio[2],
  curves = unlist(anova(nls(y ~ a * x, d, list(a = 1)), power)[2, c("F value", "Pr(>F)")], use.names = FALSE)
)), "\n")
