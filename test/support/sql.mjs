import { DatabaseSync } from '@photostructure/sqlite';

/** Through another copy of SQLite. It prepares nothing, since a statement would keep the file open. */
export function runSql(file, sql) {
  const database = new DatabaseSync(file);
  database.exec(sql);
  database.close();
}
