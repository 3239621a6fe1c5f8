# Writes the expected values of tests/terms.rs. From the repository's root:
#
#     Rscript tests/r/terms.R

library(splines)
trial <- read.csv("tests/r/trial.csv", stringsAsFactors = TRUE)
trial$heaped <- ifelse(trial$age > 38 & trial$age < 62, 50, trial$age)
exact <- function(formula, data = trial) glm(formula, binomial, data, epsilon = 1e-14)
limits <- function(estimate, gradient, fit) estimate + c(0, -1, 1) * qnorm(0.975) * c(sqrt(gradient %*% vcov(fit) %*% gradient))
design <- function(fit, ...) model.matrix(delete.response(terms(fit)), transform(trial, ...), xlev = fit$xlevels)
test <- function(smaller, fit) unlist(anova(exact(smaller), fit, test = "LRT")[2, c("Deviance", "Df", "Pr(>Chi)")])

ages <- c(-20, 30, 44.5, 50, 61, 150)
basis <- function(x, df) t(predict(ns(x, df), ages))
curved <- exact(cured ~ ns(age, 2) + arm + log(dose) + ns(age, 2):arm)
old <- design(curved, age = 60, arm = "b")
young <- design(curved, age = 40, arm = "b")
p <- c(plogis(old %*% coef(curved)))
q <- c(plogis(young %*% coef(curved)))
difference <- old[1, ] - young[1, ]
expected <- list(
  df1 = basis(trial$age, 1), df4 = basis(trial$age, 4), df7 = basis(trial$age, 7),
  heaped = basis(trial$heaped, 4), copies = basis(rep(trial$age, trial$copies), 4),
  coefficients = coef(curved), std_errors = sqrt(diag(vcov(curved))),
  age_tests = c(test(cured ~ arm + log(dose), curved), test(cured ~ age * arm + log(dose), curved)),
  odds_ratio = exp(limits(sum(difference * coef(curved)), difference, curved)),
  risk_difference = limits(mean(p - q), colMeans(p * (1 - p) * old - q * (1 - q) * young), curved),
  quartiles = quantile(trial$age, c(0.75, 0.25))
)
line <- function(values) paste0("[", paste(signif(as.numeric(values), 11), collapse = ","), "]")
writeLines(c("{", paste0('  "', names(expected), '": ', sapply(expected, line), collapse = ",\n"), "}"), "tests/r/terms.json")
