# Writes mixed_results.json. Run it from the repository's root.
suppressMessages({library(lmerTest); library(emmeans)})
emm_options(lmer.df = "satterthwaite", msg.interaction = FALSE)
example <- function(name) read.csv(sprintf("src/fitline/data/examples/%s.csv", name))
uneven <- function(d) {
  row <- seq_len(nrow(d))
  d$w <- 1 + row %% 4
  d[row %% 7 != 0 & row %% 11 != 3, ]
}
oats <- uneven(example("oats"))
sleep <- uneven(example("sleepstudy"))
sleep$odd <- ifelse(sleep$Subject %% 2 == 1, "odd", "even")
sleep$phase <- c("a", "b", "c")[sleep$Days %/% 4 + 1]
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))

# confint interpolates the profile, and so is out by some percent near zero. This solves for the limits.
exact_limits <- function(fit) {
  deviance <- lme4::devfun2(lme4::refitML(fit), useSc = TRUE, signames = FALSE)
  best <- attr(deviance, "optimum")
  best <- best[grep("^(sd_|cor_|sigma)", names(best))]
  is_sd <- !startsWith(names(best), "cor_")
  excess <- function(value, at) {
    held <- function(rest) deviance(append(rest, value, at - 1))
    found <- nlminb(best[-at], held, lower = ifelse(is_sd, 1e-6, -0.9999)[-at], upper = ifelse(is_sd, Inf, 0.9999)[-at])
    found$objective - attr(deviance, "basedev") - qchisq(0.95, 1)
  }
  limit <- function(at, times) {
    if (excess(best[at] * times, at) < 0) return(0)
    uniroot(excess, best[at] * c(1, times), at = at, tol = 1e-7)$root
  }
  list(conf_low = sapply(unname(which(is_sd)), limit, 1e-3), conf_high = sapply(unname(which(is_sd)), limit, 5))
}

results <- function(formula, name, weighted = FALSE) {
  d <- get(name)
  d$weight <- if (weighted) d$w else 1
  fit <- lmer(as.formula(formula, env = environment()), d, weights = weight, control = tight)
  tests <- function(type) with(anova(fit, type = type), list(df = NumDF, df_residual = DenDF, statistic = `F value`, p_value = `Pr(>F)`))
  parts <- as.data.frame(VarCorr(fit))
  limits <- suppressWarnings(confint(profile(fit, signames = FALSE, devtol = 1e-6)))
  side <- function(rows) list(conf_low = unname(limits[rows, 1]), conf_high = unname(limits[rows, 2]))
  effects <- as.data.frame(ranef(fit))
  list(
    formula = formula, data = name, weighted = weighted, type_2 = tests(2), type_3 = tests(3),
    std_dev = parts$sdcor[is.na(parts$var2)], correlations = parts$sdcor[!is.na(parts$var2)],
    std_dev_limits = exact_limits(fit), limits = side(names(fixef(fit))),
    effects = list(estimate = effects$condval, std_error = effects$condsd)
  )
}
marginal <- function(grid) with(summary(grid), list(std_error = SE, df = df))
paired <- function(grid) with(summary(pairs(grid)), list(estimate = estimate, df = df, p_value = p.value))
split_plot <- lmer(yield ~ Variety * nitro + (1 | Block/Variety), oats, control = tight)
varieties <- emmeans(split_plot, "Variety")
trends <- emtrends(split_plot, "Variety", "nitro")
small <- lmer(Reaction ~ 1 + (1 | Subject), sleep, control = tight)
large <- lmer(Reaction ~ Days + (Days | Subject), sleep, control = tight)
jsonlite::write_json(list(
  fits = list(
    results("yield ~ Variety * factor(nitro) + (1 | Block/Variety)", "oats"),
    results("yield ~ Variety * factor(nitro) + (1 | Block/Variety)", "oats", weighted = TRUE),
    results("yield ~ Variety * nitro + (1 | Block)", "oats"),
    results("Reaction ~ Days * odd + (Days | Subject)", "sleep"),
    results("Reaction ~ Days + (Days || Subject)", "sleep"),
    results("Reaction ~ Days * odd * phase + (1 | Subject)", "sleep")
  ),
  means = marginal(varieties), mean_pairs = paired(varieties), slopes = marginal(trends), slope_pairs = paired(trends),
  joint = with(contest(split_plot, diag(6)[2:3, ]), list(statistic = `F value`, df_residual = DenDF, p_value = `Pr(>F)`)),
  ratio = with(suppressMessages(anova(small, large)), list(log_lik = logLik, statistic = Chisq, df = Df))
), "tests/reference/mixed_results.json", digits = 9, na = "null")
