int sum(void);
