# Writes spread.json: calls of fitline, each with nlme's answer. From the project's root:
#   Rscript tests/reference/spread.R
suppressMessages({library(jsonlite); library(nlme)})
example <- function(name) read.csv(file.path("src/fitline/data/examples", paste0(name, ".csv")), na.strings = c("", "NA"))
air <- example("airquality"); penguins <- example("penguins"); iris <- example("iris"); sleep <- example("sleepstudy")
air$time <- seq_len(nrow(air))
# Series with gaps, and one of a single row.
at <- seq_len(nrow(sleep)) - 1
gappy <- sleep[at %% 7 != 3 & at >= 9, ]
cases <- list()
case <- function(call, m, rtol = 2e-4) {
  table <- summary(m)$tTable
  glance <- list(log_lik = as.numeric(logLik(m)), aic = AIC(m), bic = BIC(m))
  spread <- m$modelStruct$varStruct
  if (inherits(spread, "varIdent")) {
    ratios <- coef(spread, FALSE, allCoef = TRUE)
    first <- ratios[[sort(names(ratios))[1]]]
    glance <- c(glance, setNames(as.list(ratios / first), paste0("ratio_", names(ratios))), sigma = m$sigma * first)
  } else {
    glance$sigma <- m$sigma
    if (!is.null(spread)) glance$power <- coef(spread, FALSE)[[1]]
  }
  if (!is.null(m$modelStruct$corStruct)) glance$phi <- coef(m$modelStruct$corStruct, FALSE)[[1]]
  tidy <- list(estimate = I(unname(table[, 1])), std_error = I(unname(table[, 2])))
  cases[[length(cases) + 1]] <<- list(call = call, tidy = tidy, glance = lapply(glance, I), rtol = rtol)
}
fit <- function(...) gls(..., na.action = na.omit, control = glsControl(tolerance = 1e-10, msTol = 1e-12))
case('fl.gls("Ozone ~ Temp", air)', fit(Ozone ~ Temp, air))
case('fl.gls("Ozone ~ Temp + Wind", air, variance="power(Wind)")', fit(Ozone ~ Temp + Wind, air, weights = varPower(form = ~Wind)))
case('fl.gls("Ozone ~ Temp", air, variance="by(Month)")', fit(Ozone ~ Temp, air, weights = varIdent(form = ~ 1 | Month)))
case('fl.gls("Ozone ~ Temp", air, variance="by(Month)", reml=False)',
     fit(Ozone ~ Temp, air, weights = varIdent(form = ~ 1 | Month), method = "ML"))
case('fl.gls("Ozone ~ Temp", air.reverse(), "time", variance="power(Solar.R)")',
     fit(Ozone ~ Temp, air, corAR1(form = ~time), varPower(form = ~Solar.R)))
case('fl.gls("Reaction ~ Days", gappy, "Days", "Subject")', fit(Reaction ~ Days, gappy, corAR1(form = ~ Days | Subject)))
case('fl.gls("Reaction ~ Days", gappy, "Days", "Subject", "power(Days + 1)")',
     fit(Reaction ~ Days, gappy, corAR1(form = ~ Days | Subject), varPower(form = ~ Days + 1)))
case('fl.gls("Reaction ~ Days", gappy, "Days", "Subject", "by(Days)", reml=False)',
     fit(Reaction ~ Days, gappy, corAR1(form = ~ Days | Subject), varIdent(form = ~ 1 | Days), method = "ML"), 1e-3)
curve <- function(weights) gnls(Petal.Width ~ a * Petal.Length^b, iris, start = c(a = 0.2, b = 1.3), weights = weights,
                                control = gnlsControl(tolerance = 1e-8, nlsTol = 1e-4))
case('fl.nls("Petal.Width ~ a * Petal.Length^b", iris, variance="power(Petal.Length)")', curve(varPower(form = ~Petal.Length)), 1e-3)
case('fl.nls("Petal.Width ~ a * Petal.Length^b", iris, variance="by(Species)")', curve(varIdent(form = ~ 1 | Species)), 1e-3)
write_json(cases, "tests/reference/spread.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
