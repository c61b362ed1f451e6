UPDATE orders SET amount_cents = amount * 100 WHERE region = :'region' AND amount_cents IS NULL;
