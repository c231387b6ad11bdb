data {
  int N, K;  // people, items
  array[N, K] int y;
}
transformed data {
  array[K, N] int answers;
  for (k in 1:K) {
    answers[k] = y[:, k];
  }
}
parameters {
  vector[N] ability;
  vector[K] difficulty;
  vector<lower=0>[K] discrimination;
}
model {
  ability ~ std_normal();
  difficulty ~ normal(0, 2);
  discrimination ~ lognormal(0, 0.5);
  for (k in 1:K) {
    answers[k] ~ bernoulli_logit(discrimination[k] * (ability - difficulty[k]));
  }
}
