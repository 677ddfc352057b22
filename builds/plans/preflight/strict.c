int strict(void);

int strict(void) { return 0; }
