# Writes curves.json: some of R's data sets, with R's fits of curves to them. From the project's root:
#   Rscript tests/reference/curves.R
suppressMessages({library(car); library(jsonlite)})
tables <- list(Puromycin = Puromycin, DNase = DNase[DNase$Run == 1, -1], Orange = Orange, Indometh = Indometh,
               Loblolly = Loblolly, Chick = ChickWeight[ChickWeight$Chick == 6 & ChickWeight$Time > 0, 1:2])
tables <- lapply(tables, function(d) data.frame(lapply(d, function(x) if (is.factor(x)) factor(as.character(x)) else x)))
fits <- list()
case <- function(data, formula, ..., options = setNames(list(), character())) {
  m <- nls(as.formula(formula), tables[[data]], ..., control = list(tol = 1e-6, maxiter = 500))
  fits[[length(fits) + 1]] <<- list(data = data, formula = formula, options = options, estimate = unname(coef(m)),
                                    std_error = unname(sqrt(diag(vcov(m)))))
  invisible(m)
}
case("Puromycin", "rate ~ SSmicmen(conc, Vm, K)")
case("DNase", "density ~ SSlogis(log(conc), Asym, xmid, scal)")
case("DNase", "density ~ SSfpl(log(conc), A, B, xmid, scal)")
case("DNase", "density ~ SSfpl(-log(conc), A, B, xmid, scal)")
case("DNase", "density ~ SSgompertz(log(conc), Asym, b2, b3)")
case("Loblolly", "height ~ SSasymp(age, Asym, R0, lrc)")
case("Chick", "weight ~ SSweibull(Time, Asym, Drop, lrc, pwr)")
case("Indometh", "conc ~ SSbiexp(time, A1, lrc1, A2, lrc2)")
case("Orange", "circumference ~ SSlogis(age, Asym[Tree], xmid[Tree], scal)",
     start = list(Asym = rep(190, 5), xmid = rep(700, 5), scal = 350))
case("Indometh", "conc ~ SSbiexp(time, A1[Subject], lrc1, A2[Subject], lrc2)",
     start = list(A1 = rep(2.8, 6), lrc1 = 0.9, A2 = rep(0.6, 6), lrc2 = -1))
two <- case("Puromycin", "rate ~ SSmicmen(conc, Vm[state], K[state])", start = list(Vm = c(200, 160), K = c(0.05, 0.05)))
case("Puromycin", "rate ~ Vm[state] * conc / (K + conc)", start = list(Vm = c(190, 160), K = 0.05), algorithm = "port",
     upper = c(200, 200, Inf), options = list(upper = list(Vm = 200)))
case("Loblolly", "height ~ Asym + (R0 - Asym) * exp(-exp(lrc) * age)", start = list(Asym = 100, R0 = -1, lrc = -3),
     algorithm = "port", lower = c(-Inf, -5, -Inf), options = list(lower = list(R0 = -5)))
joint <- linearHypothesis(two, c("Vm1 = Vm2", "K1 = K2"), test = "Chisq")$Chisq[2] / 2
ratio <- deltaMethod(two, "K1 / K2")
write_json(list(tables = lapply(tables, as.list), fits = fits, joint = joint, ratio = c(ratio$Estimate, ratio$SE)),
           "tests/reference/curves.json", digits = 12, auto_unbox = TRUE)
