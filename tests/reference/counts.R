# Makes up counts and records the fits of MASS and pscl: Rscript counts.R, from this folder.
library(MASS)
library(pscl)
set.seed(17)
n <- 300
d <- data.frame(x = round(rnorm(n), 2), depth = round(runif(n, 0, 10), 1), area = round(runif(n, 1, 3), 1),
                soil = sample(c("clay", "loam", "sand"), n, TRUE), w = sample(3, n, TRUE), stringsAsFactors = TRUE)
mu <- with(d, area * exp(0.6 + 0.5 * x + 0.4 * (soil == "sand")))
present <- runif(n) > with(d, plogis(-2.5 + 0.35 * depth + 0.8 * (soil == "loam")))
d$clumped <- rnbinom(n, mu = mu, size = 1.5)
d$patchy <- present * rpois(n, mu)
d$both <- present * rnbinom(n, mu = mu, size = 3)
d$depth[c(5, 50)] <- NA

tight <- glm.control(1e-13, 200)
nb <- function(formula) glm.nb(formula, d, control = tight)
zi <- function(formula, dist, data = d) zeroinfl(formula, data, dist = dist, reltol = 1e-15)
record <- function(fit) list(
  estimate = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))), log_lik = c(logLik(fit)), aic = AIC(fit),
  theta = fit$theta, fitted = unname(fitted(fit)[1:4])
)
gain <- function(large, small) 2 * c(logLik(large) - logLik(small))
limits <- function(fit, at, held) {
  excess <- function(value) gain(fit, held(value)) - qchisq(0.95, 1)
  sapply(c(-4, 4), function(side) {
    uniroot(excess, coef(fit)[[at]] + c(0, side) * sqrt(vcov(fit)[at, at]), tol = 1e-9)$root
  })
}

plain <- nb(clumped ~ x + soil + offset(log(area)))
both <- zi(both ~ x + soil + offset(log(area)) | depth + soil, "negbin")
complete <- na.omit(d)

# The log of the overall mean at each soil, with the covariance of the delta method.
log_means <- function(b) {
  soils <- rbind(c(0, 0), diag(2))
  c(b[1] + soils %*% b[3:4] + plogis(b[5] + 5 * b[6] + soils %*% b[7:8], lower.tail = FALSE, log.p = TRUE))
}
slopes <- sapply(1:8, function(at) {
  nudge <- 1e-5 * (1:8 == at)
  (log_means(coef(both) + nudge) - log_means(coef(both) - nudge)) / 2e-5
})
covariance <- slopes %*% vcov(both) %*% t(slopes)
pairs <- rbind(c(1, -1, 0), c(1, 0, -1), c(0, 1, -1))

jsonlite::write_json(list(
  data = d,
  plain = c(record(plain), theta_error = plain$SE.theta, deviance = plain$deviance, null_deviance = plain$null.deviance),
  weighted = record(glm.nb(clumped ~ x, d, weights = w, control = tight)),
  root = record(glm.nb(clumped ~ soil, d, link = sqrt, control = tight)),
  plain_soil = gain(plain, nb(clumped ~ x + offset(log(area)))),
  plain_limits = limits(plain, 2, function(b) nb(clumped ~ soil + offset(log(area) + b * x))),
  patchy = record(zi(patchy ~ x + offset(log(area)) | 1, "poisson")),
  both = record(both),
  zero_offset = record(zeroinfl(patchy ~ x + offset(log(area)) | soil + offset(log(area)), d, weights = w, reltol = 1e-15)),
  zero_limits = limits(both, 6, function(b) zi(both ~ x + soil + offset(log(area)) | soil + offset(b * depth), "negbin")),
  dropped = sapply(list(
    both ~ soil + offset(log(area)) | depth + soil, both ~ x + offset(log(area)) | depth + soil,
    both ~ x + soil + offset(log(area)) | soil, both ~ x + soil + offset(log(area)) | depth
  ), function(formula) gain(both, zi(formula, "negbin", complete))),
  any_zeros = gain(zi(both ~ x | 1, "negbin"), nb(both ~ x)),
  means = list(
    response = unname(predict(both, data.frame(x = 0, area = 1, depth = 5, soil = levels(d$soil)))),
    std_error = sqrt(diag(covariance))
  ),
  pairs = list(estimate = c(pairs %*% log_means(coef(both))), std_error = sqrt(diag(pairs %*% covariance %*% t(pairs))))
), "counts.json", digits = 12, dataframe = "columns", auto_unbox = TRUE, na = "null", null = "null")
