# Writes habits.json: Rscript tests/reference/habits.R, from the repository's root.
air <- read.csv("src/fitline/data/examples/airquality.csv")
formulas <- c(
  "Ozone ~ Wind + as.factor(Month)",
  "Ozone ~ Temp + pmax(Temp - 78, 0) + pmin(Wind, 12, Day)",
  "Ozone ~ ifelse(Temp > 80, log(Temp - 80), -1)",
  'Ozone ~ ifelse(Wind > 12, "windy", ifelse(Temp > 80, "hot", "calm"))',
  "Ozone ~ I(Month %in% c(7, 8)) + I(Day %in% 1:10)",
  "Ozone ~ 0 + cut(Temp, c(50, 70, 80, 100))",
  "Ozone ~ 0 + cut(Temp, c(-Inf, 70, 80, Inf), right = FALSE)",
  "Ozone ~ 0 + cut(Temp, c(56, 80, 70, 97), include.lowest = TRUE)",
  "Ozone ~ 0 + cut(Temp, c(56, 70, 97), include.lowest = TRUE, right = FALSE)",
  'Ozone ~ Wind * cut(Temp, c(0, 70, 80, 100), labels = c("cool", "warm", "hot"))',
  "Ozone ~ cut(Temp, c(0, 70, 80, 100), labels = FALSE)",
  "Ozone ~ 0 + cut(Temp, 4)",
  "Ozone ~ 0 + cut(Wind, 3, right = FALSE, dig.lab = 5)",
  "Ozone ~ 0 + cut(Temp + 1000, c(0, 1070, 1072, 2000))",
  "Ozone ~ 0 + cut(Temp * 100, c(0, 7000, 20000))"
)
subsets <- c(
  "Month != 6 & Wind < 15",
  "!Month %in% c(5, 9) | Day <= 3",
  "Solar.R > 150",
  "Solar.R > 150 | Month == 5",
  "!(Solar.R > 150 & Month == 7)",
  "is.na(Solar.R) | Day > 20",
  "!Solar.R %in% 100:250"
)
chosen <- function(text) lm(Ozone ~ Temp + factor(Month), air[which(eval(str2lang(text), air)), ])
found <- list(
  formulas = sapply(formulas, function(text) as.list(coef(lm(as.formula(text), air))), simplify = FALSE),
  subsets = sapply(subsets, function(text) as.list(coef(chosen(text))), simplify = FALSE)
)
jsonlite::write_json(found, "tests/reference/habits.json", auto_unbox = TRUE, digits = 12, pretty = TRUE)
