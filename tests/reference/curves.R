# Writes curves.json: simulated studies, with R's fits of curves to them. From the project's root:
#   Rscript tests/reference/curves.R
suppressMessages({library(car); library(jsonlite)})
set.seed(3)
noisy <- function(mean, sd) signif(rnorm(length(mean), mean, sd), 4)
enzyme <- data.frame(conc = rep(c(0.02, 0.05, 0.1, 0.25, 0.5, 1), each = 2, length.out = 23),
                     state = gl(2, 12, 23, c("treated", "untreated")))
enzyme$rate <- with(enzyme, noisy(c(212, 160)[state] * conc / (c(0.062, 0.048)[state] + conc), 10))
assay <- data.frame(conc = rep(0.05 * 2^(0:8), each = 2))
assay$density <- with(assay, noisy(2.3 * plogis(log(conc), 1.4, 1.05), 0.02))
stems <- expand.grid(age = seq(100, 1600, 250), Tree = gl(5, 1))
stems$circumference <- with(stems, noisy((150 + 15 * as.numeric(Tree)) * plogis(age, 720, 350), 7))
drug <- expand.grid(time = c(0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8), Subject = gl(6, 1))
drug$conc <- with(drug, noisy((2.3 + as.numeric(Subject) / 7) * exp(-2.4 * time) + 0.6 * exp(-0.35 * time), 0.04))
pines <- expand.grid(age = c(3, 5, 10, 15, 20, 25), Seed = gl(14, 1))
pines$height <- with(pines, noisy((95 + as.numeric(Seed)) * (1 - 1.085 * exp(-0.04 * age)), 0.8))
chick <- data.frame(Time = seq(2, 22, 2))
chick$weight <- with(chick, noisy(160 - 110 * exp(-0.0025 * Time^2.6), 2))
tables <- list(enzyme = enzyme, assay = assay, stems = stems, drug = drug, pines = pines, chick = chick)
fits <- list()
case <- function(data, formula, ..., options = setNames(list(), character())) {
  m <- nls(as.formula(formula), tables[[data]], ..., control = list(tol = 1e-6, maxiter = 500))
  fits[[length(fits) + 1]] <<- list(data = data, formula = formula, options = options, estimate = unname(coef(m)),
                                    std_error = unname(sqrt(diag(vcov(m)))))
  invisible(m)
}
case("enzyme", "rate ~ SSmicmen(conc, Vm, K)")
case("assay", "density ~ SSlogis(log(conc), Asym, xmid, scal)")
case("assay", "density ~ SSfpl(log(conc), A, B, xmid, scal)")
case("assay", "density ~ SSfpl(-log(conc), A, B, xmid, scal)")
case("assay", "density ~ SSgompertz(log(conc), Asym, b2, b3)")
case("pines", "height ~ SSasymp(age, Asym, R0, lrc)")
case("chick", "weight ~ SSweibull(Time, Asym, Drop, lrc, pwr)")
case("drug", "conc ~ SSbiexp(time, A1, lrc1, A2, lrc2)")
case("stems", "circumference ~ SSlogis(age, Asym[Tree], xmid[Tree], scal)",
     start = list(Asym = rep(190, 5), xmid = rep(700, 5), scal = 350))
case("drug", "conc ~ SSbiexp(time, A1[Subject], lrc1, A2[Subject], lrc2)",
     start = list(A1 = rep(2.8, 6), lrc1 = 0.9, A2 = rep(0.6, 6), lrc2 = -1))
two <- case("enzyme", "rate ~ SSmicmen(conc, Vm[state], K[state])", start = list(Vm = c(200, 160), K = c(0.05, 0.05)))
case("enzyme", "rate ~ Vm[state] * conc / (K + conc)", start = list(Vm = c(190, 160), K = 0.05), algorithm = "port",
     upper = c(200, 200, Inf), options = list(upper = list(Vm = 200)))
case("pines", "height ~ Asym + (R0 - Asym) * exp(-exp(lrc) * age)", start = list(Asym = 100, R0 = -1, lrc = -3),
     algorithm = "port", lower = c(-Inf, -5, -Inf), options = list(lower = list(R0 = -5)))
joint <- linearHypothesis(two, c("Vm1 = Vm2", "K1 = K2"), test = "Chisq")$Chisq[2] / 2
ratio <- deltaMethod(two, "K1 / K2")
write_json(list(tables = lapply(tables, as.list), fits = fits, joint = joint, ratio = c(ratio$Estimate, ratio$SE)),
           "tests/reference/curves.json", digits = 12, auto_unbox = TRUE)
