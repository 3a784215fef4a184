use std::time::Duration;

use anyhow::{Context, Result};
use sellout_contract::Role;
use sellout_gateway::Tokens;
use sellout_runtime::Peer;
use tokio::time::timeout;

use super::local_url;
use crate::data_dir::secret_in_use;
use crate::settings::{BaseUrl, Settings};

const TOKEN_TTL: Duration = Duration::from_mins(10);
const FIRST_ANSWER_WITHIN: Duration = Duration::from_secs(10);

/// How a command reaches a running shop.
#[derive(clap::Args)]
pub(crate) struct Remote {
    /// The shop [default: the one at `listen`]
    #[arg(long, global = true)]
    url: Option<BaseUrl>,
    /// An admin's token [default: one signed with the shop's secret]
    #[arg(long, global = true, env = "SELLOUT_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Remote {
    pub(super) async fn connect(self, settings: &Settings) -> Result<Peer> {
        let token = self.token.map_or_else(|| own_token(settings), Ok)?;
        let url = self.url.map_or_else(|| local_url(settings.listen), |url| url.0);
        let shop = Peer::http(&url)?.bearing(token.trim()).context("the token is not valid")?;
        // The work may rightly take minutes, so a frozen server has to be noticed by something quicker.
        let alive = timeout(FIRST_ANSWER_WITHIN, shop.get::<serde_json::Value>("/api/shop")).await;
        alive.with_context(|| format!("{url} does not answer"))??;
        Ok(shop)
    }
}

fn own_token(settings: &Settings) -> Result<String> {
    let name = "command line".parse().map_err(anyhow::Error::msg)?;
    Ok(Tokens::new(&secret_in_use(settings)?).issue(&name, &[Role::Admin], TOKEN_TTL)?.token)
}
