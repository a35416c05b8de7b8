# Writes comparisons.json. Run it from the repository's root.
suppressMessages({library(lmerTest); library(emmeans); library(mvtnorm)})
emm_options(lmer.df = "satterthwaite", msg.interaction = FALSE)
set.seed(1)
example <- function(name) read.csv(sprintf("src/fitline/data/examples/%s.csv", name))
air <- example("airquality")
air$hot <- ifelse(air$Temp > 78, "yes", "no")
oats <- example("oats")
row <- seq_len(nrow(oats))
oats <- oats[row %% 7 != 0 & row %% 11 != 3, ]

columns <- function(contrasts, ...) {
  found <- as.data.frame(summary(contrasts, infer = TRUE, ...))
  named <- function(pattern) found[[grep(pattern, names(found))]]
  list(estimate = named("^(estimate|ratio|odds.ratio)$"), p_value = found$p.value,
       conf_low = named("^lower|LCL"), conf_high = named("^upper|UCL"))
}
inside <- function(t, corr, df) {
  ends <- rep(abs(t), nrow(corr))
  pmvt(-ends, ends, df = if (is.finite(df)) df else 0, corr = corr, algorithm = GenzBretz(1e6, 5e-6))[1]
}
# The "mvt" of emmeans and multcomp's glht are right to about 0.001, so this asks the same integral for more digits.
with_control <- function(grid, control) {
  contrasts <- contrast(grid, "trt.vs.ctrl", ref = control)
  found <- summary(contrasts, adjust = "none")
  corr <- cov2cor(vcov(contrasts))
  t <- found$estimate / found$SE
  df <- found$df[1]
  near <- qmvt(0.95, tail = "both.tails", df = if (is.finite(df)) df else 0, corr = corr)$quantile + c(-0.005, 0.005)
  chances <- sapply(near, inside, corr, df)
  limit <- near[1] + diff(near) * (0.95 - chances[1]) / diff(chances)
  list(estimate = found$estimate, p_value = 1 - sapply(t, inside, corr, df), conf_high = found$estimate + limit * found$SE)
}
plain <- emmeans(lm(Ozone ~ factor(Month), air), "Month")
crossed <- emmeans(lm(Wind ~ factor(Month) * hot, air), "Month", by = "hot")
mixed <- emmeans(lmer(yield ~ factor(nitro) + (1 | Block/Variety), oats), "nitro")
ratios <- function(fit) columns(pairs(emmeans(fit, "Month")), type = "response")
general <- cov2cor(crossprod(matrix(rnorm(42), 7)))

jsonlite::write_json(list(
  adjusted = sapply(c("tukey", "holm", "bonferroni", "none"), function(name) columns(pairs(crossed), adjust = name), simplify = FALSE),
  control = list(
    plain = with_control(plain, 2),
    covariates = with_control(emmeans(lm(Ozone ~ factor(Month) + Temp + Wind, air), "Month"), 2),
    slopes = with_control(emtrends(lm(Ozone ~ factor(Month) * Temp, air), "Month", var = "Temp"), 2),
    counts = with_control(emmeans(glm(Day ~ factor(Month) + Temp, poisson, air), "Month"), 2)
  ),
  mixed = columns(contrast(mixed, "trt.vs.ctrl"), adjust = "mvt"),
  ratios = list(
    logged = ratios(lm(log(Ozone) ~ factor(Month), air)),
    counts = ratios(glm(Ozone ~ factor(Month), poisson, air)),
    odds = ratios(glm(I(Wind > 10) ~ factor(Month), binomial, air, control = list(epsilon = 1e-14)))
  ),
  letters = trimws(with(multcomp::cld(multcomp::glht(lm(Temp ~ m, transform(air, m = factor(Month))), multcomp::mcp(m = "Tukey"))), mcletters$Letters)),
  general = list(correlation = general, t = c(0.5, 1.5, 2.5, 4), p_value = 1 - sapply(c(0.5, 1.5, 2.5, 4), inside, general, 5))
), "tests/reference/comparisons.json", digits = 10, na = "null")
