# Writes the table and the expected values of tests/statistics.rs. From the repository's root:
#
#     Rscript tests/r/statistics.R
#
# It needs the packages brglm2, car, jsonlite, nnet and sandwich.

exact <- glm.control(epsilon = 1e-14, maxit = 200)
z95 <- qnorm(0.975)

# An invented trial, with a column for each role that a fit can give one.
set.seed(1)
n <- 90
trial <- data.frame(
  age = round(rnorm(n, 50, 12)), dose = round(rexp(n), 2), arm = sample(c("a", "b", "c"), n, TRUE),
  site = sample(12, n, TRUE), copies = sample(0:3, n, TRUE), survey = round(runif(n, 20, 300), 1),
  exposure = round(rnorm(n, 0, 0.5), 2), tries = sample(8, n, TRUE)
)
score <- with(trial, 0.04 * (age - 50) + 0.7 * dose + (arm == "b") - 1)
trial$cured <- rbinom(n, 1, plogis(score))
trial$wins <- rbinom(n, trial$tries, plogis(score))
trial$stage <- c("early", "late", "middle")[max.col(cbind(0, score, 0.5 - trial$dose) - log(rexp(3 * n)))]
trial$months <- 12 * trial$age
write.csv(trial, "tests/r/trial.csv", row.names = FALSE, quote = FALSE)
trial$arm <- factor(trial$arm)
repeated <- trial[rep(seq_len(n), trial$copies), ]
penguins <- na.omit(read.csv("examples/data/penguins.csv", stringsAsFactors = TRUE))

# The second fit starts at the optimum, so that its working weights, and so its standard errors, are those there.
fit_glm <- function(formula, data, link = "logit", ...) {
  arguments <- list(formula, binomial(link), data, control = exact, ...)
  first <- suppressWarnings(do.call(glm, arguments))
  suppressWarnings(do.call(glm, c(arguments, list(mustart = fitted(first)))))
}

jacobian <- function(f, b, steps) {
  slope <- function(j) (f(replace(b, j, b[j] + steps[j])) - f(replace(b, j, b[j] - steps[j]))) / (2 * steps[j])
  matrix(sapply(seq_along(b), slope), ncol = length(b))
}

# Average marginal effects and their errors by the delta method. `mean_p(b, data)` is each class's mean probability.
effects <- function(mean_p, b, V, data, columns) {
  with_value <- function(b, column, value) mean_p(b, replace(data, column, list(value)))
  of_column <- function(b, column) {
    x <- data[[column]]
    if (!is.factor(x)) {
      at <- function(k) with_value(b, column, x + k * mad(x) / 1000)
      return((8 * (at(1) - at(-1)) - at(2) + at(-2)) / (12 * mad(x) / 1000))
    }
    at <- function(level) with_value(b, column, factor(rep(level, length(x)), levels(x)))
    c(sapply(levels(x)[-1], function(level) at(level) - at(levels(x)[1])))
  }
  all <- function(b) unlist(lapply(columns, of_column, b = b))
  J <- jacobian(all, b, 1e-4 / sqrt(diag(solve(V))))
  list(effects = all(b), effect_errors = sqrt(rowSums(J %*% V * J)))
}

wald <- function(b, V, z = z95) {
  se <- sqrt(diag(V))
  list(coefficients = b, covariance = V, std_errors = se, p_values = 2 * pnorm(-abs(b / se)), low = b - z * se, high = b + z * se)
}

goodness <- function(fitted, null, count, parameters, df) {
  list(
    r2 = c(1 - fitted / null, expm1(2 * (null - fitted) / count) / expm1(2 * null / count)),
    criteria = c(2, log(count)) * parameters - 2 * fitted,
    model_test = c(2 * (fitted - null), df, pchisq(2 * (fitted - null), df, lower.tail = FALSE))
  )
}

deciles <- function(x, times) cut(x, unique(quantile(rep(x, times), 0:10 / 10)), include.lowest = TRUE)[, drop = TRUE]

# What follows from the coefficients and a covariance matrix. Intervals are for the first five rows of `new`.
uncertainty <- function(fit, columns, V = vcov(fit), new = trial, z = z95) {
  design <- function(data) model.matrix(delete.response(terms(fit)), data)
  offset <- function(data) if (is.null(fit$offset)) 0 else data$exposure
  mean_p <- function(b, data) weighted.mean(fit$family$linkinv(design(data) %*% b + offset(data)), fit$prior.weights)
  X <- design(new[1:5, ])
  limits <- drop(X %*% coef(fit) + offset(new[1:5, ])) + outer(sqrt(rowSums(X %*% V * X)), c(-z, z))
  c(wald(coef(fit), V, z), effects(mean_p, coef(fit), V, fit$data, columns), list(intervals = t(fit$family$linkinv(limits))))
}

# A row that was written several times is reported once.
diagnostics <- function(fit) {
  first <- !grepl(".", rownames(fit$data), fixed = TRUE)
  all <- cbind(fitted(fit), residuals(fit, "pearson"), residuals(fit), hatvalues(fit), cooks.distance(fit))
  list(residuals = t(all[first, ]))
}

# Everything, for a maximum-likelihood fit. The logit's linearity is checked in the first column.
describe <- function(fit, columns, ...) {
  y <- fit$y
  w <- fit$prior.weights
  null <- glm(y ~ 1, fit$family, weights = w, offset = fit$offset, control = exact)
  labels <- attr(terms(fit), "term.labels")
  joint <- function(column) {
    kept <- c(TRUE, !grepl(column, labels, fixed = TRUE))[attr(model.matrix(fit), "assign") + 1]
    smaller <- glm.fit(model.matrix(fit)[, kept], y, w, offset = fit$offset, family = fit$family, control = exact)
    rise <- smaller$deviance - deviance(fit)
    c(rise, sum(!kept), pchisq(rise, sum(!kept), lower.tail = FALSE))
  }
  totals <- function(by, ...) rowsum(cbind(w, w * y, w * fitted(fit), ...), deciles(by, w))
  h <- totals(fitted(fit))
  hosmer <- sum((h[, 2] - h[, 3])^2 / (h[, 3] * (1 - h[, 3] / h[, 1])))
  l <- totals(fit$data[[columns[1]]], w * fit$data[[columns[1]]])
  yes <- l[, 2] + 0.5
  no <- l[, 1] - l[, 2] + 0.5
  c(
    uncertainty(fit, columns, ...), diagnostics(fit),
    goodness(c(logLik(fit)), c(logLik(null)), length(y), fit$rank, fit$rank - 1),
    list(
      deviances = c(deviance(fit), deviance(null), df.residual(fit)),
      column_tests = sapply(columns, joint),
      inflation = as.matrix(suppressMessages(car::vif(fit)))[, 1],
      calibration = t(cbind(h[, 1], h[, 3:2] / h[, 1])),
      hosmer_lemeshow = c(hosmer, nrow(h) - 2, pchisq(hosmer, nrow(h) - 2, lower.tail = FALSE)),
      linearity = t(cbind(l[, 4] / l[, 1], l[, 1], log(yes / no), sqrt(1 / yes + 1 / no), qlogis(l[, 3] / l[, 1])))
    )
  )
}

# The exact roots of `rise(j, value) = z²`, where `rise` is the rise in deviance with coefficient j held at a value.
profile <- function(rise, b, se, z = z95) {
  limit <- function(j, side) {
    excess <- function(distance) sqrt(max(0, rise(j, b[j] + side * distance * se[j]))) - z
    b[j] + side * se[j] * uniroot(excess, c(0.8, 1.2) * z, extendInt = "upX", tol = 1e-9)$root
  }
  list(low = sapply(seq_along(b), limit, -1), high = sapply(seq_along(b), limit, 1))
}

# Where the other coefficients would be, were the likelihood quadratic.
near <- function(fit, j, value) coef(fit) + vcov(fit)[, j] / vcov(fit)[j, j] * (value - coef(fit)[j])

profile_glm <- function(fit, kept = seq_along(coef(fit)), z = z95) {
  X <- model.matrix(fit)
  rise <- function(j, value) {
    offset <- X[, kept[j]] * value + if (is.null(fit$offset)) 0 else fit$offset
    start <- near(fit, kept[j], value)[-kept[j]]
    held <- glm.fit(X[, -kept[j]], fit$y, fit$prior.weights, start, offset = offset, family = fit$family, control = exact)
    stopifnot(held$converged)
    held$deviance - deviance(fit)
  }
  profile(rise, coef(fit)[kept], sqrt(diag(vcov(fit)))[kept], z)
}

# As in Heinze and Schemper (2002), the penalty stays that of the whole model while a coefficient is held.
firth <- function(formula, data) {
  fit <- glm(formula, binomial, data, method = brglm2::brglmFit, type = "AS_mean", epsilon = 1e-12, maxit = 1000)
  X <- model.matrix(fit)
  b <- coef(fit)
  information <- function(b) crossprod(X * sqrt(drop(dlogis(X %*% b))))
  cost <- function(b) -2 * sum(plogis((2 * fit$y - 1) * X %*% b, log.p = TRUE)) - c(determinant(information(b))$modulus)
  rise <- function(j, value) {
    # Searched in coordinates in which the information is the identity.
    start <- near(fit, j, value)
    root <- chol(information(b)[-j, -j, drop = FALSE])
    held <- function(u) cost(replace(start, -j, start[-j] + backsolve(root, u)))
    # Under separation the cost can have more than one valley, so a second start keeps the boundary and
    # makes the curve steeper or flatter.
    starts <- list(start, b * value / b[j])
    from <- function(at) {
      u <- drop(root %*% (at - start)[-j])
      if (!identical(at, start) && held(u) > cost(b) + 100) return(Inf)
      optim(u, held, method = "BFGS", control = list(reltol = 1e-15, maxit = 1000))$value
    }
    min(sapply(starts, from)) - cost(b)
  }
  c(wald(b, vcov(fit))[c("coefficients", "std_errors")], profile(rise, b, sqrt(diag(vcov(fit)))))
}

# Softmax regression is Poisson regression on one line for each row and class, with an intercept for each row. That
# gives it glm's precision, and sandwich's errors.
softmax <- function(right, data, weights = rep(1, nrow(data))) {
  X <- model.matrix(right, data)
  line <- rep(seq_len(nrow(X)), 3)
  count <- c(outer(data$stage, c("early", "late", "middle"), "==")) + 0
  Z <- cbind(diag(3)[, -1] %x% X, diag(nrow(X))[line, ])
  first <- glm(count ~ 0 + Z, poisson, weights = weights[line], control = exact)
  fit <- glm(count ~ 0 + Z, poisson, weights = weights[line], control = exact, mustart = fitted(first))
  kept <- seq_len(2 * ncol(X))
  check <- nnet::multinom(data$stage ~ 0 + X, weights = weights, trace = FALSE, reltol = 1e-15, maxit = 1000)
  stopifnot(max(abs(c(t(coef(check))) - coef(fit)[kept])) < 1e-4)
  p <- function(b, data) prop.table(exp(cbind(0, model.matrix(right, data) %*% matrix(b, ncol = 2))), 1)
  b <- coef(fit)[kept]
  list(
    fit = fit, kept = kept, log_likelihood = sum(count * log(p(b, data))),
    sandwich = function(by, ...) sandwich::vcovCL(fit, cluster = by[line], type = "HC0", ...)[kept, kept],
    uncertainty = function(V = vcov(fit)[kept, kept]) {
      log_odds <- function(b) c(t(qlogis(p(b, trial[1:5, ]))))
      J <- jacobian(log_odds, b, 1e-4 / sqrt(diag(solve(V))))
      limits <- log_odds(b) + outer(sqrt(rowSums(J %*% V * J)), c(-z95, z95))
      mean_p <- function(b, data) colSums(weights * p(b, data)) / sum(weights)
      c(wald(b, V), effects(mean_p, b, V, data, all.vars(right)), list(intervals = t(plogis(limits))))
    }
  )
}

columns <- c("age", "dose", "arm")
usual <- cured ~ age + dose + arm
counted <- cbind(wins, tries - wins) ~ age + dose + arm
plain <- fit_glm(usual, trial)
probit <- fit_glm(usual, trial, "probit")
grouped <- fit_glm(counted, trial)
copied <- fit_glm(usual, repeated)
surveyed <- fit_glm(usual, trial, weights = trial$survey / mean(trial$survey))
moved <- fit_glm(cured ~ age + dose + arm + offset(exposure), trial, "cloglog")
stages <- softmax(~ dose + arm, trial)
surveyed_stages <- softmax(~ dose + arm, trial, trial$survey / mean(trial$survey))
without <- function(right, df) {
  statistic <- 2 * (stages$log_likelihood - softmax(right, trial)$log_likelihood)
  c(statistic, df, pchisq(statistic, df, lower.tail = FALSE))
}
# glm takes its test for aliasing from `epsilon`, and misses aliased columns when that is as small as elsewhere.
nested <- glm(cured ~ age + months + dose + arm + I(arm == "b"), binomial, trial, epsilon = 1e-10)

expected <- list(
  penguins = describe(
    fit_glm(sex ~ body_mass_g + bill_depth_mm + species, penguins), c("body_mass_g", "bill_depth_mm", "species"),
    new = penguins
  ),
  logit = describe(plain, columns),
  probit = describe(probit, columns),
  cloglog_with_offset = describe(moved, columns),
  interactions = describe(fit_glm(cured ~ age + dose + arm + I(age^2) + dose:arm + age:dose, trial), columns),
  reference = describe(
    fit_glm(usual, transform(trial, arm = relevel(arm, "c"))), columns,
    new = transform(trial, arm = relevel(arm, "c")), z = qnorm(0.9)
  ),
  trials = describe(grouped, columns),
  copies = describe(copied, columns),
  copies_of_trials = describe(fit_glm(counted, repeated), columns),
  aliased = list(column_tests = t(subset(drop1(nested, test = "LRT")[c("LRT", "Df", "Pr(>Chi)")], Df > 0))),
  sampling = c(uncertainty(surveyed, columns, sandwich::sandwich(surveyed)), diagnostics(surveyed)),
  sampling_clusters = uncertainty(surveyed, columns, sandwich::vcovCL(surveyed, trial$site)),
  robust_probit = uncertainty(probit, columns, sandwich::sandwich(probit)),
  robust_trials = uncertainty(grouped, columns, sandwich::sandwich(grouped)),
  clustered_copies = uncertainty(copied, columns, sandwich::vcovCL(copied, repeated$site)),
  profile_probit = profile_glm(probit, z = qnorm(0.995)),
  profile_offset = profile_glm(moved),
  profile_trials = profile_glm(grouped),
  firth = firth(usual, trial),
  firth_copies = firth(usual, repeated),
  firth_separated = firth(y ~ x, data.frame(x = 1:10, y = rep(0:1, each = 5))),
  firth_penguins = firth(species == "Gentoo" ~ bill_depth_mm + flipper_length_mm, penguins),
  softmax = c(
    stages$uncertainty(),
    goodness(stages$log_likelihood, sum(table(trial$stage) * log(table(trial$stage) / n)), n, 8, 6),
    list(column_tests = c(without(~arm, 2), without(~dose, 4)))
  ),
  softmax_robust = stages$uncertainty(stages$sandwich(seq_len(n), cadjust = FALSE)),
  softmax_clusters = stages$uncertainty(stages$sandwich(trial$site)),
  softmax_sampling = surveyed_stages$uncertainty(surveyed_stages$sandwich(seq_len(n), cadjust = FALSE)),
  softmax_profile = profile_glm(stages$fit, stages$kept)
)
line <- function(values) jsonlite::toJSON(signif(as.numeric(as.matrix(values)), 11), digits = NA)
block <- function(case) paste0('    "', names(case), '": ', sapply(case, line), collapse = ",\n")
writeLines(
  c("{", paste0('  "', names(expected), '": {\n', sapply(expected, block), "\n  }", collapse = ",\n"), "}"),
  "tests/r/statistics.json"
)
