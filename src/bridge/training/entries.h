// Gradients and training.

// gradients.c
X(model_gradients, 6)

// trainer.c
X(trainer_create, 3)
X(trainer_run, 2)
X(trainer_close, 1)
