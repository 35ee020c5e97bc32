// Gradients and training.

// gradients.c
X(model_gradients, 6)

// trainer.c
X(trainer_create, 1)
X(row_block_create, 2)
X(trainer_run, 4)
X(training_close, 1)
