//! Password logins, hashed with Argon2id.

use std::sync::Arc;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use sellout_contract::{BuyerId, Code, Credentials, Role, User, UserTerms};
use sellout_db::{Db, Json, Rows, row};
use sellout_runtime::Chores;
use sellout_runtime::web::Problem;
use tokio::sync::Semaphore;

const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=1024;
/// A hash takes 19 MiB and a core for some 20 ms, and must not take them from a sale.
const HASHES_AT_ONCE: usize = 2;
const HASHES_WAITING: usize = 64;

row! {
    struct UserRow in "users" {
        name: BuyerId;
        password_hash: String,
        roles: Json<Vec<Role>>,
    }
}

pub(crate) struct Users {
    db: Db,
    chores: Chores,
    admitted: Semaphore,
    hashing: Arc<Semaphore>,
}

impl Users {
    pub(crate) fn new(db: Db, chores: Chores) -> Self {
        Self { db, chores, admitted: Semaphore::new(HASHES_WAITING), hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE)) }
    }

    pub(crate) async fn put(&self, name: BuyerId, UserTerms { password, roles }: UserTerms) -> Result<User, Problem> {
        if !PASSWORD_CHARS.contains(&password.chars().count()) {
            let (least, most) = PASSWORD_CHARS.into_inner();
            return Err(Code::Invalid.because(format!("password: must have {least} to {most} characters")).into());
        }
        let roles = if roles.is_empty() { vec![Role::User] } else { roles };
        let password_hash = self.in_turn(move || hash(&password)).await?;
        let row = UserRow { name: name.clone(), password_hash, roles: Json(roles.clone()) };
        let save = move |tx: &mut sellout_db::Tx<'_>| {
            let mut users: Rows<UserRow> = tx.lock([row.name.clone()])?;
            users.put(row.clone());
            users.save(tx)
        };
        self.chores.run(save).await?;
        Ok(User { name, roles })
    }

    pub(crate) async fn list(&self, after: Option<BuyerId>, limit: i64) -> Result<Vec<User>, Problem> {
        let after = after.map_or_default(|name| name.to_string());
        let rows = self.db.read(move |tx| tx.select("WHERE name > ? ORDER BY name LIMIT ?", &[&after, &limit])).await?;
        Ok(rows.into_iter().map(|user: UserRow| User { name: user.name, roles: user.roles.0 }).collect())
    }

    pub(crate) async fn verify(&self, Credentials { username, password }: Credentials) -> Result<User, Problem> {
        let found: Rows<UserRow> = self.db.read(move |tx| tx.find([username])).await?;
        let check = move || match found.into_iter().next() {
            Some(user) => {
                is_right(&password, &user.password_hash).then_some(User { name: user.name, roles: user.roles.0 })
            }
            // An unknown name takes as long as a wrong password, so that timing does not tell which names exist.
            None => {
                std::hint::black_box(hash(&password));
                None
            }
        };
        Ok(self.in_turn(check).await?.ok_or_else(|| Code::Unauthenticated.because("wrong username or password"))?)
    }

    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
        let overloaded = || Problem::from(Code::Overloaded.because("too many passwords are being checked"));
        let _admitted = self.admitted.try_acquire().map_err(|_| overloaded())?;
        // The thread holds the permit, because it goes on hashing when the caller hangs up.
        let permit = self.hashing.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || (work(), permit)).await;
        Ok(done.map_err(|_| overloaded())?.0)
    }
}

fn hash(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the system has randomness for a salt").to_string()
}

fn is_right(password: &str, stored: &str) -> bool {
    PasswordHash::new(stored)
        .is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
}
