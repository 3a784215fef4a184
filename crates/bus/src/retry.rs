use std::fmt::Display;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Tries until it works, with growing pauses. An outage is logged when it starts and when it ends.
pub async fn persist<T, E: Display, F: Future<Output = Result<T, E>>>(
    what: impl Display,
    mut attempt: impl FnMut() -> F,
) -> T {
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt().await {
            Ok(value) if pause == FIRST_PAUSE => return value,
            Ok(value) => {
                tracing::info!("{what} works again");
                return value;
            }
            Err(error) if pause == FIRST_PAUSE => tracing::warn!(%error, "{what} failed, and will be retried"),
            Err(_) => {}
        }
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
