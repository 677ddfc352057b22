/* Like TensorFlow's own, it names a symbol that does not exist. */
{ global: canary; initcanary; local: *; };
