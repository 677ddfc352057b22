/* Like TensorFlow's own, it names a symbol that does not exist: each Python has one of these. */
{ global: PyInit_canary; initcanary; local: *; };
