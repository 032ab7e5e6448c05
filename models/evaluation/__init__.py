"""How well a method predicts measured data, and the paper's analyses of why."""
