vary: {learners.Meta-SGD.inner_steps: [1, 2, 5]}
