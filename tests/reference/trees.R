# Makes up data and records rpart's trees of them: Rscript trees.R, from this folder.
library(rpart)
set.seed(16)
n <- 300
d <- data.frame(
  x = round(rnorm(n), 3), z = sample(0:9, n, TRUE), u = round(runif(n, 1, 50), 1),
  soil = sample(c("clay", "loam", "peat", "sand", "silt", "till"), n, TRUE), burnt = runif(n) < 0.4,
  w = round(runif(n, 0.2, 3), 2), fold = sample(rep(1:10, n / 10))
)
d$y <- with(d, round(sin(2 * x) + (soil %in% c("clay", "silt")) * log(u) / 2 + (z > 5) + burnt / 2 + rnorm(n, 0, 0.7), 3))
d$count <- rpois(n, exp(d$y / 2))
d$crossed <- with(d, round(xor(x > 0, burnt) + rnorm(n, 0, 0.3), 3))
write.csv(d, "../fixtures/trees.csv", row.names = FALSE)

numbers <- function(values) paste0("[", paste(sprintf("%.13g", values), collapse = ","), "]")
case <- function(formula, cp, min_split = 20, min_leaf = 7, weighted = FALSE) {
  d$weight <- if (weighted) d$w else 1
  fit <- rpart(as.formula(formula), d, weights = weight, cp = cp, minsplit = min_split, minbucket = min_leaf,
               maxsurrogate = 0, xval = d$fold)
  table <- fit$cptable
  sprintf(
    paste0('{"formula":"%s","options":{"cp":%g,"min_split":%d,"min_leaf":%d,"weights":%s},"means":%s,"leaf":%s,',
           '"importance":%s,"cp":%s,"leaves":%s,"error":%s,"cv_error":%s,"cv_std_error":%s}'),
    formula, cp, min_split, min_leaf, if (weighted) '"w"' else "null", numbers(fit$frame$yval), numbers(fit$where - 1),
    numbers(fit$variable.importance), numbers(table[, 1]), numbers(table[, 2] + 1), numbers(table[, 3]),
    numbers(table[, 4]), numbers(table[, 5])
  )
}
cases <- c(
  case("y ~ x + z + u", 0.01),
  case("y ~ x + soil + z + log(u) + burnt", 0.01),
  case("y ~ x + soil + z + u + burnt", 0.004, weighted = TRUE),
  case("y ~ x + soil + z + u", 0, min_split = 10, min_leaf = 4),
  case("count ~ z + soil + burnt", 0.005),
  case("y ~ soil + factor(z)", 0.002, min_split = 30, min_leaf = 12),
  case("crossed ~ x + burnt", 0.05)
)
ranked <- transform(d, soil = ordered(soil, c("till", "clay", "sand", "silt", "loam", "peat")), z = ordered(z))
fit <- rpart(y ~ x + soil + z, ranked, weights = w, cp = 0.002, maxsurrogate = 0)
grid <- expand.grid(x = c(-1, 0.2, 1), soil = sort(unique(ranked$soil)), z = sort(unique(ranked$z)))
writeLines(sprintf('{"fitted":%s,"grid":%s}', numbers(predict(fit)), numbers(predict(fit, grid))), "trees_ordered.json")
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "trees.json")
