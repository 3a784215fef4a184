CREATE TABLE {users} (
    name NAME PRIMARY KEY,
    password_hash TEXT NOT NULL,
    roles TEXT NOT NULL
) CLUSTERED;
