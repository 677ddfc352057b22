# A test may put commands here.
