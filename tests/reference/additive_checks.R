# Writes additive_checks.json, for the rows that it makes up and writes there too.
library(mgcv)
set.seed(1)
n <- 90
d <- data.frame(x = round(runif(n), 3), w = sample(1:3, n, TRUE), g = factor(rep(letters[1:9], 10)), h = factor(sample(LETTERS[1:6], n, TRUE)))
d$z <- round(sin(3 * d$x) + rnorm(n, sd = 0.2), 3)
d$u <- round(rnorm(n), 3)
eta <- sin(6 * d$x) + 0.3 * d$u + rnorm(9, sd = 0.5)[d$g] + rnorm(6, sd = 0.5)[d$h]
d$y <- round(eta + rnorm(n, sd = 0.4), 3)
d$count <- rpois(n, exp(1 + eta))
d$yes <- rbinom(n, 1, plogis(eta))
d$size <- round(rgamma(n, 8, 8 / exp(eta)), 4)
measures <- function(fit) {
  list(fitted = fitted(fit), hat = fit$hat, cooksd = cooks.distance(fit))
}
fits <- list(
  weighted = measures(gam(y ~ u + s(x), weights = w, data = d, method = "REML")),
  poisson = measures(gam(count ~ u + s(x), family = poisson, data = d, method = "REML")),
  binomial = measures(gam(yes ~ u + s(x), family = binomial, data = d, method = "REML")),
  gamma = measures(gam(size ~ u + s(x), family = Gamma("log"), data = d, method = "REML")),
  grouped = measures(gam(y ~ u + s(x) + s(g, bs = "re"), data = d, method = "REML")),
  crossed = measures(gam(count ~ u + s(x) + s(g, bs = "re") + s(h, bs = "re"), family = poisson, data = d, method = "REML"))
)
shares <- concurvity(gam(y ~ s(x) + s(z) + s(u), data = d, method = "REML"))[, -1]
numbers <- function(x) if (is.factor(x)) paste0('"', x, '"') else signif(x, 8)
json <- function(x) {
  if (!is.list(x)) return(paste0("[", paste(numbers(x), collapse = ","), "]"))
  paste0("{", paste0('"', names(x), '":', sapply(x, json), collapse = ",\n"), "}")
}
writeLines(json(list(data = d, fits = fits, worst = shares["worst", ], observed = shares["observed", ])), "additive_checks.json")
