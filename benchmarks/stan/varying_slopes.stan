data {
  int N, groups;
  array[N] int group;  // from 0
  vector[N] x, y;
}
transformed data {
  array[N] int g;
  for (n in 1:N) {
    g[n] = group[n] + 1;
  }
}
parameters {
  real mu_a, mu_b;
  real<lower=0> sigma_a, sigma_b;
  vector[groups] z_a, z_b;
  real<lower=0> sigma;
}
model {
  vector[groups] a = mu_a + sigma_a * z_a;
  vector[groups] b = mu_b + sigma_b * z_b;
  mu_a ~ normal(0, 5);
  mu_b ~ normal(0, 5);
  sigma_a ~ std_normal();
  sigma_b ~ std_normal();
  z_a ~ std_normal();
  z_b ~ std_normal();
  sigma ~ normal(0, 2);
  y ~ normal(a[g] + b[g] .* x, sigma);
}
