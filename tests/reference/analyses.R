# Writes analyses.json: calls of fitline, each with R's answer. From the project's root:
#   Rscript tests/reference/analyses.R
suppressMessages({library(car); library(emmeans); library(jsonlite); library(lmtest); library(MASS); library(nlme)
                  library(sandwich)})
options(width = 10000)
example <- function(name) read.csv(file.path("src/fitline/data/examples", paste0(name, ".csv")))
air <- example("airquality"); penguins <- example("penguins"); sparrows <- example("sparrows"); iris <- example("iris")
air$time <- seq_len(nrow(air))
cases <- list()
case <- function(call, ..., rtol = 1e-8, lines = NULL) {
  expected <- lapply(list(...), function(values) I(unname(as.vector(values))))
  cases[[length(cases) + 1]] <<- list(call = call, expected = expected, rtol = rtol, lines = I(as.character(lines)))
}
tidy <- function(call, table, rtol = 1e-8) case(paste0(call, ".tidy()"), estimate = table[, 1], std_error = table[, 2], rtol = rtol)

m <- lm(log(Ozone) ~ Temp + factor(Month) * Wind, air, weights = Day, na.action = na.exclude)
py <- 'fl.lm("log(Ozone) ~ Temp + factor(Month) * Wind", air, "Day")'
gaps <- function(values) ifelse(is.na(air$Ozone), NA, values)[1:30]
case(paste0(py, ".augment()[:30]"), .fitted = gaps(fitted(m)), .resid = gaps(resid(m)), .hat = gaps(hatvalues(m)),
     .sigma = gaps(influence(m)$sigma), .cooksd = gaps(cooks.distance(m)), .std_resid = gaps(rstandard(m)))
case(paste0(py, ".influence()[:30]"), student_resid = gaps(rstudent(m)), dffits = gaps(dffits(m)),
     covratio = gaps(covratio(m)), dfbetas_Wind = gaps(dfbetas(m)[, "Wind"]))
inflation <- suppressMessages(vif(m))
case(paste0(py, ".vif()"), vif = inflation[, 1], df = inflation[, 2], adjusted = inflation[, 3])
m <- update(m, na.action = na.omit)
for (type in paste0("HC", 0:3)) tidy(sprintf('%s.with_errors("%s")', py, type), coeftest(m, vcovHC(m, type)))
tidy(paste0(py, '.with_errors("HAC", lags=4)'), coeftest(m, NeweyWest(m, 4, prewhite = FALSE, adjust = TRUE)))
tidy(paste0(py, '.with_errors("CR1", by="Day")'), coeftest(m, vcovCL(m, ~Day)))
case(paste0(py, ".assumption_tests()[2:3]"), statistic = ncvTest(m)$ChiSquare)

tests <- function(formula, name) {
  m <- do.call(lm, list(as.formula(formula), as.name(name)))
  worst <- outlierTest(m, cutoff = Inf, n.max = 1); score <- ncvTest(m)
  settings <- factor(do.call(paste, as.data.frame(model.matrix(m))))
  y <- model.response(model.frame(m))
  pure <- anova(lm(y ~ 0 + model.matrix(m)), lm(y ~ settings))
  each <- list(resettest(m), bptest(m), list(statistic = score$ChiSquare, p.value = score$p), shapiro.test(resid(m)),
               list(statistic = worst$rstudent, p.value = min(1, worst$p * nobs(m))), dwtest(m))
  if (pure$Res.Df[2] > 0) each <- c(each, list(list(statistic = pure$F[2], p.value = pure$`Pr(>F)`[2])))
  case(sprintf('fl.lm("%s", %s).assumption_tests()', formula, name), rtol = 1e-5,
       statistic = sapply(each, `[[`, "statistic"), p_value = sapply(each, `[[`, "p.value"))
}
tests("Ozone ~ Temp", "air"); tests("wing ~ age", "sparrows"); tests("Petal.Width ~ Sepal.Length + Species", "iris")

m <- lm(Ozone ~ Temp + Wind, air)
profile <- function(lambda) boxcox(m, lambda, plotit = FALSE)$y
best <- optimize(profile, c(-2, 2), maximum = TRUE, tol = 1e-10)
limit <- function(end) uniroot(function(l) profile(l) - best$objective + qchisq(0.95, 1) / 2, sort(c(end, best$maximum)), tol = 1e-12)$root
case('fl.lm("Ozone ~ Temp + Wind", air).boxcox().tidy()', estimate = best$maximum, conf_low = limit(-2), conf_high = limit(2), rtol = 1e-6)
m <- lm(sqrt(Ozone) ~ Temp, air); logged <- lm(log(Ozone) ~ Temp, air); y <- na.omit(air$Ozone)
case('fl.lm("sqrt(Ozone) ~ Temp", air).predict({"Temp": 80}, back_transform="mean")', fit = mean((predict(m, list(Temp = 80)) + resid(m))^2))
case('fl.compare(fl.lm("sqrt(Ozone) ~ Temp", air), fl.lm("log(Ozone) ~ Temp", air)).tidy()',
     aic = c(AIC(m) + 2 * sum(log(2 * sqrt(y))), AIC(logged) + 2 * sum(log(y))),
     r_squared = 1 - c(sum((y - fitted(m)^2)^2), sum((y - exp(fitted(logged)))^2)) / sum((y - mean(y))^2),
     loo_rmse = sqrt(c(mean((y - (sqrt(y) - rstandard(m, type = "pred"))^2)^2), mean((y - y / exp(rstandard(logged, type = "pred")))^2))))

marginal <- function(call, grid, rtol = 1e-7) {
  own <- as.data.frame(confint(grid)); n <- ncol(own); tested <- summary(pairs(grid), infer = TRUE); k <- ncol(tested)
  case(paste0(call, ".tidy()"), estimate = own[, n - 4], std_error = own$SE, conf_low = own[, n - 1], rtol = rtol)
  # R's Tukey quantile is good to about four digits, and its tail is noise below 1e-9.
  case(paste0(call, ".pairs().tidy()"), estimate = tested$estimate, std_error = tested$SE, conf_high = tested[, k - 2], rtol = 1e-3)
  if (min(tested$p.value) > 1e-6) case(paste0(call, ".pairs().tidy()"), p_value = tested$p.value, rtol = 1e-4)
}
quiet <- suppressMessages
m <- lm(body_mass ~ log(flipper_len) * species + sex + island, penguins)
py <- 'fl.lm("body_mass ~ log(flipper_len) * species + sex + island", penguins)'
marginal(paste0(py, '.means("species")'), quiet(emmeans(m, "species")))
marginal(paste0(py, '.means("island", by="sex", at={"flipper_len": 190})'), emmeans(m, "island", by = "sex", at = list(flipper_len = 190)))
marginal(paste0(py, '.with_errors("HC3").means(["species", "sex"])'), quiet(emmeans(m, c("species", "sex"), vcov. = vcovHC(m))))
marginal(paste0(py, '.slopes("log(flipper_len)", by="species")'), emtrends(m, "species", var = "log(flipper_len)"))
air$hot <- as.numeric(air$Temp > 80)
m <- lm(Ozone ~ factor(Month) + poly(Wind, 2) + hot, na.omit(air))
marginal('fl.lm("Ozone ~ factor(Month) + poly(Wind, 2) + hot", air.drop_nulls()).means("Month")', emmeans(m, "Month"))

m <- lm(wing ~ log(age), sparrows)
reading <- function(column) uniroot(function(x) predict(m, list(age = x), interval = "prediction")[column] - 3, c(1, 40), tol = 1e-13)$root
case('fl.lm("wing ~ log(age)", sparrows).calibrate([3]).tidy()', estimate = reading(1), conf_low = reading(3), conf_high = reading(2))

generalized <- function(formula, name, family, link, r_family, r_formula = formula) {
  m <- do.call(glm, list(as.formula(r_formula), r_family, as.name(name), control = list(epsilon = 1e-15, maxit = 200)))
  py <- sprintf('fl.glm("%s", %s, "%s", "%s")', formula, name, family, link)
  tidy(py, coef(summary(m)), 1e-6)
  case(paste0(py, ".glance()"), deviance = deviance(m), null_deviance = m$null.deviance, aic = AIC(m), rtol = 1e-7)
  table <- anova(m, test = if (family %in% c("binomial", "poisson")) "Chisq" else "F")
  case(paste0(py, ".anova().tidy()"), deviance = table$Deviance, p_value = table[, ncol(table)], rtol = 1e-4)
  band <- predict(m, get(name)[1:3, ], "response", se.fit = TRUE)
  case(sprintf("%s.predict(%s[:3])", py, name), fit = band$fit, std_error = band$se.fit, rtol = 1e-6)
  case(paste0(py, ".augment()[:3]"), .hat = hatvalues(m)[1:3], .cooksd = cooks.distance(m)[1:3], .std_resid = rstandard(m)[1:3], rtol = 1e-5)
  printed <- capture.output(summary(m))
  case(paste0(py, ".summary()"), lines = grep("deviance:|AIC|Estimate|missingness", printed, value = TRUE))
}
generalized("sex ~ body_mass + species", "penguins", "binomial", "logit", binomial(), "factor(sex) ~ body_mass + species")
generalized("cbind(Day, Month) ~ Wind", "air", "binomial", "cloglog", binomial("cloglog"))
generalized("hot ~ Wind + Ozone", "air", "binomial", "probit", binomial("probit"))
generalized("Ozone ~ Temp + offset(log(Wind))", "air", "poisson", "log", poisson())
generalized("Ozone ~ Temp + factor(Month)", "air", "quasipoisson", "log", quasipoisson())
generalized("Ozone ~ Temp + Wind", "air", "gamma", "inverse", Gamma())

tidy('fl.rlm("Ozone ~ Temp + Wind", air)', coef(summary(rlm(Ozone ~ Temp + Wind, air, acc = 1e-13, maxit = 500))), 1e-4)
tidy('fl.gls("Ozone ~ Temp", air.reverse(), "time")', summary(gls(Ozone ~ Temp, air, corAR1(form = ~time), na.action = na.omit))$tTable, 1e-4)
m <- gls(Wind ~ Temp, air, corAR1(form = ~time))
case('fl.gls("Wind ~ Temp", air, "time").glance()', phi = coef(m$modelStruct$corStruct, FALSE), aic = AIC(m), bic = BIC(m), sigma = m$sigma, rtol = 1e-4)
case('fl.ridge("Petal.Width ~ .", iris, 3).tidy()', estimate = coef(lm.ridge(Petal.Width ~ ., iris, lambda = 3)))
axes <- prcomp(iris[1:3], scale. = TRUE)
case('fl.pcr("Petal.Width ~ . - Species", iris, 2).augment()[:5]', .fitted = fitted(lm(iris$Petal.Width ~ axes$x[, 1:2]))[1:5])
tight <- nls.control(tol = 1e-7, maxiter = 500)
curve <- function(formula, name, start) {
  m <- nls(as.formula(formula), get(name), start, control = tight)
  tidy(sprintf('fl.nls("%s", %s)', formula, name), coef(summary(m)), 1e-4)
}
curve("wing ~ top * age / (half + age)", "sparrows", list(top = 10, half = 20))
curve("Ozone ~ a * exp(rate * Wind)", "air", list(a = 150, rate = -0.1))
curve("wing ~ a * age^power", "sparrows", list(a = 0.5, power = 0.8))
curve("wing ~ top / (1 + exp((middle - age) / width))", "sparrows", list(top = 6, middle = 8, width = 4))

x <- sparrows$age; y <- sparrows$wing
case('fl.sma("wing ~ age", sparrows).test(0.25).tidy()', estimate = sd(y) / sd(x), p_value = cor.test(y - 0.25 * x, y + 0.25 * x)$p.value)
axis <- prcomp(cbind(x, y / 2))$rotation[, 1]
case('fl.deming("wing ~ age", sparrows, 4).tidy()[1:]', estimate = 2 * axis[2] / axis[1])

m <- lm(Ozone ~ Temp, air); smoothed <- lowess(fitted(m), resid(m))
write(toJSON(list(cases = cases, lowess = smoothed$y), auto_unbox = TRUE, digits = I(12), na = "null"), "tests/reference/analyses.json")
