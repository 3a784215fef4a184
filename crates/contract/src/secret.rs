use std::fmt;
use std::str::FromStr;

const MIN_BYTES: usize = 32;

/// A key for signing, used as its UTF-8 bytes. It never shows in a log.
#[derive(Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(String);

#[derive(Debug, thiserror::Error)]
#[error("a secret needs {MIN_BYTES} bytes or more")]
pub struct ShortSecret;

impl Secret {
    pub fn from_random(bytes: [u8; MIN_BYTES]) -> Self {
        Self(hex::encode(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl TryFrom<String> for Secret {
    type Error = ShortSecret;

    fn try_from(text: String) -> Result<Self, ShortSecret> {
        if text.len() < MIN_BYTES { Err(ShortSecret) } else { Ok(Self(text)) }
    }
}

impl FromStr for Secret {
    type Err = ShortSecret;

    fn from_str(text: &str) -> Result<Self, ShortSecret> {
        text.to_owned().try_into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}
