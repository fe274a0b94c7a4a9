import { DatabaseSync } from '@photostructure/sqlite';

/** Through another copy of SQLite. It prepares nothing, since a statement would keep the file open. */
export function runSql(file, sql) {
  const database = new DatabaseSync(file);
  database.exec(sql);
  database.close();
}

/** The rows of a query, from a closed index or a backup. */
export function querySql(file, sql) {
  const database = new DatabaseSync(file);
  const statement = database.prepare(sql);
  const rows = statement.all().map((row) => ({ ...row }));
  database.close();
  return rows;
}
