ALTER TABLE orders ADD COLUMN amount_cents bigint;

-- While both releases run, each writes only the column that it knows.
CREATE FUNCTION sync_amount() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.amount IS NULL OR (TG_OP = 'UPDATE' AND NEW.amount_cents IS DISTINCT FROM OLD.amount_cents) THEN
    NEW.amount := NEW.amount_cents / 100.0;
  ELSE
    NEW.amount_cents := NEW.amount * 100;
  END IF;
  RETURN NEW;
END
$$;

CREATE TRIGGER sync_amount BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION sync_amount();
