template:
  bootstrap: 5

reference:
  - title: Models
    contents:
      - read_model
      - predict.thaw_model
      - run_model
      - reset_states
      - augment.thaw_model
      - write_model
      - keras-models
      - cntk-models
      - spark_predict
      - read_images
      - lazy_rows
  - title: Looking inside
    contents:
      - model_inputs
      - summary.thaw_model
      - plot.thaw_model
      - profile_model
      - supported_ops
  - title: Training
    contents:
      - add_layer
      - fit.thaw_model
      - spark_fit
      - optimizers
      - metrics
      - evaluate.thaw_model
      - set_trainable
      - fit_history
      - model_gradients
  - title: Checkpoints
    contents:
      - checkpoint_reader
      - get_tensor
      - write_checkpoint
      - restore_variables
  - title: Variables
    contents:
      - variable_store
      - get_variable
      - assign_variable
      - variable_scope
      - variable_collection
      - rename_variables
      - init_zeros
      - regularize_l2
      - partition_fixed
  - title: Building graphs
    contents:
      - graph_input
      - graph_op
      - graph-arithmetic
      - graph_scan
      - build_model
  - title: Reaching into an import
    contents:
      - register_udf_deserialize_callback
      - user_function
      - register_converter
      - import_context
  - title: Errors
    contents:
      - thaw-conditions

articles:
  - title: Guides
    navbar: ~
    contents:
      - checkpoints
      - user-defined-functions
      - fine-tuning
      - photos
      - deployment
      - moving-over
