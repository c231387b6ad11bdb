data {
  int N;
  vector[N] y;
}
parameters {
  real level;
  real<lower=0> step_size;
  vector[N] z;
}
model {
  level ~ normal(0, 2);
  step_size ~ normal(0, 0.2);
  z ~ std_normal();
  y ~ normal(0, exp(level / 2 + step_size / 2 * cumulative_sum(z)));
}
