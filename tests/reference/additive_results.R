# Writes additive_results.json: mgcv's tests and measures. Run it in this folder.
library(mgcv)
set.seed(7)
n <- 200
d <- data.frame(x = runif(n), z = runif(n), month = sample(1:12, n, TRUE), f = sample(c("a", "b"), n, TRUE),
                plot = sample(letters[1:20], n, TRUE), w = sample(1:4, n, TRUE), stringsAsFactors = TRUE)
eta <- with(d, 0.5 * sin(5 * x) + 0.4 * z + 0.3 * cos(month * pi / 6) + 0.2 * (f == "b") + rnorm(20, 0, 0.4)[plot])
d$y <- eta + rnorm(n, 0, 0.8)
d$count <- rnbinom(n, mu = exp(1 + eta), size = 4)
d$hits <- rbinom(n, d$w, plogis(eta))
d$size <- rgamma(n, 3, 3 / exp(eta))
d[] <- lapply(d, function(column) if (is.double(column)) signif(column, 5) else column)
write.csv(d, "additive_results.csv", row.names = FALSE, quote = FALSE)

families <- list(gaussian = gaussian(), poisson = poisson(), binomial = binomial(), gamma = Gamma("log"))
case <- function(formula, family = "gaussian", weighted = FALSE) {
  own <- sub("(1 | plot)", "s(plot, bs = 're')", sub(", period = 12", "", formula), fixed = TRUE)
  d$weight <- if (weighted) d$w else 1
  fit <- gam(as.formula(own), if (family == "negative_binomial") nb() else families[[family]], d, weights = weight,
             method = "REML", knots = if (grepl("month", own)) list(month = 1 + 12 * (0:9) / 9))
  found <- summary(fit)
  smooths <- found$s.table[rownames(found$s.table) != "s(plot)", , drop = FALSE]
  numbers <- list(edf = smooths[, 1], ref_df = smooths[, 2], statistic = smooths[, 3], p_value = smooths[, 4],
                  parametric_p = found$p.pv, log_lik = logLik(fit), parameters = attr(logLik(fit), "df"),
                  aic = AIC(fit), deviance_explained = found$dev.expl, adj_r_squared = found$r.sq)
  listed <- sapply(numbers, function(values) paste(signif(values, 8), collapse = ", "))
  sprintf('{"formula": "%s", "family": "%s", "weighted": %s, %s}', formula, family, tolower(weighted),
          paste0('"', names(listed), '": [', listed, "]", collapse = ", "))
}
cases <- c(
  case("y ~ f + s(x) + s(z)"),
  case("y ~ f + s(x, bs = 'cr')", weighted = TRUE),
  case("y ~ s(x) + s(month, bs = 'cc', period = 12)"),
  case("y ~ f + s(x, by = f)"),
  case("y ~ te(x, z)"),
  case("y ~ s(x, z)"),
  case("y ~ 0 + f + s(x)"),
  case("count ~ f + s(x) + s(z) + offset(log(w))", "poisson"),
  case("count ~ f + s(x) + s(month, bs = 'cc', period = 12)", "negative_binomial"),
  case("cbind(hits, w - hits) ~ f + s(x) + s(z)", "binomial"),
  case("size ~ f + s(x) + s(z)", "gamma"),
  case("y ~ f + s(x) + s(month, bs = 'cc', period = 12) + (1 | plot)"),
  case("count ~ f + s(x) + (1 | plot)", "poisson")
)
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "additive_results.json")
