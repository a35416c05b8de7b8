# Makes up grouped data and records glmmTMB's fits of them: Rscript glmer.R, from this folder.
library(glmmTMB)
set.seed(15)
n <- 480
d <- data.frame(site = sample(16, n, TRUE, 4 + 1:16), observer = sample(9, n, TRUE), row = 1:n)
d <- within(d, {
  plot <- sample(3, n, TRUE)
  x <- round(runif(n, -1, 1), 3)
  height <- round(rnorm(16), 2)[site]
  soil <- sample(c("clay", "loam", "sand"), n, TRUE)
  area <- round(runif(n, 1, 3), 2)
  w <- sample(3, n, TRUE)
  trials <- sample(4:12, n, TRUE)
})
eta <- with(d, 0.4 * x + 0.3 * height + rnorm(16, 0, 0.6)[site] + rnorm(16, 0, 0.5)[site] * x +
  rnorm(48, 0, 0.4)[3 * site - 3 + plot] + rnorm(9, 0, 0.4)[observer])
d <- within(d, {
  alive <- rbinom(n, 1, plogis(1.5 * eta))
  rare <- rbinom(n, trials, 0.3 * plogis(eta))
  yes <- rbinom(n, trials, plogis(eta))
  count <- rpois(n, area * exp(eta))
  many <- rpois(n, 30 + 5 * eta)
  clumped <- rnbinom(n, mu = 3 * area * exp(eta), size = 2)
  mild <- rnbinom(n, mu = 100 + 10 * eta, size = 60)
  mass <- signif(rgamma(n, 12, 12 / exp(1 + eta / 4)), 4)
})
write.csv(d, "../fixtures/grouped.csv", row.names = FALSE, quote = FALSE)

families <- list(binomial = binomial, poisson = poisson, negative_binomial = nbinom2, gamma = Gamma)
case <- function(formula, family, link, weights = NULL, start = NULL) {
  d$given <- if (is.null(weights)) 1 else d[[weights]]
  fit <- glmmTMB(as.formula(formula), d, families[[family]](link = link), weights = given, start = start,
    control = glmmTMBControl(optCtrl = list(iter.max = 1000, eval.max = 1000)))
  stopifnot(fit$sdr$pdHess)
  table <- coef(summary(fit))$cond
  effects <- as.data.frame(ranef(fit))
  list(formula = formula, family = family, link = link, weights = weights, estimate = I(unname(table[, 1])),
    std_error = I(unname(table[, 2])), log_lik = as.numeric(logLik(fit)), aic = AIC(fit), sigma = sigma(fit),
    std_dev = I(sort(unname(unlist(lapply(VarCorr(fit)$cond, attr, "stddev"))))),
    effect_range = range(effects$condval))
}
near <- function(intercept, std_dev, ...) list(beta = c(intercept, 0), theta = log(std_dev), ...)
cases <- list(
  case("alive ~ x + height + (1 | site) + (1 | observer)", "binomial", "logit"),
  case("alive ~ x + soil + (x | site)", "binomial", "probit"),
  case("alive ~ x + (1 | site)", "binomial", "logit", "w"),
  case("cbind(yes, trials - yes) ~ x + height + (x | site) + (1 | site:plot) + (1 | observer)", "binomial", "logit"),
  case("cbind(yes, trials - yes) ~ x + (1 | site/plot)", "binomial", "cloglog"),
  case("cbind(yes, trials - yes) ~ x + (1 | site)", "binomial", "logit", "w"),
  case("yes / trials ~ x + (1 | site) + (1 | row)", "binomial", "logit", "trials"),
  case("cbind(rare, trials - rare) ~ x + (1 | site)", "binomial", "log", start = near(-2, 0.2)),
  case("count ~ x + height + offset(log(area)) + (1 | site/plot)", "poisson", "log"),
  case("count ~ x + offset(log(area)) + (x || site) + (1 | observer)", "poisson", "log", "w"),
  case("clumped ~ x + (1 | site) + (1 | row)", "poisson", "log"),
  case("many ~ x + (1 | site)", "poisson", "identity", start = near(30, 2)),
  case("many ~ x + (1 | site)", "poisson", "sqrt", start = near(5, 0.3)),
  case("clumped ~ x + soil + offset(log(area)) + (x | site) + (1 | observer)", "negative_binomial", "log"),
  case("clumped ~ x + (1 | site)", "negative_binomial", "log", "w"),
  case("mild ~ x + (1 | site)", "negative_binomial", "log"),
  case("mild ~ x + (1 | site)", "negative_binomial", "sqrt", start = near(10, 0.3, betadisp = 4)),
  case("mass ~ x + height + (x | site) + (1 | observer)", "gamma", "log"),
  case("mass ~ x + (1 | site/plot)", "gamma", "log", "w"),
  case("mass ~ x + (1 | site)", "gamma", "inverse", start = near(0.4, 0.05, betadisp = 2)),
  case("mass ~ x + (1 | site)", "gamma", "identity", start = near(3, 0.3, betadisp = 2))
)
lines <- vapply(cases, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(10), null = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "glmer.json")
