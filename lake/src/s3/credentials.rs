//! Chooses the credentials, region and endpoint for S3.
//!
//! Left to itself, object_store asks the EC2 instance's metadata service whenever no other source
//! is complete. Anywhere but on EC2 that ends in a long wait, and on EC2 it quietly takes another
//! identity than the one that was meant. So the source is chosen here, before the store is built.

use std::collections::HashMap;
use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use orcmeta::{Result, ensure, error};

use super::profile::Profile;

/// The sources that object_store reads from the environment, each with the variables that it needs.
/// A source is meant if its first variable is set.
const SOURCES: [&[&str]; 3] = [
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];

/// A builder with all that the environment `variables` and the AWS profile say.
pub(super) fn builder(
    variables: impl IntoIterator<Item = (String, String)>,
) -> Result<AmazonS3Builder> {
    let variables: HashMap<_, _> =
        variables.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let mut builder = AmazonS3Builder::new();
    for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("AWS_")) {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    let is_set = |name: &&str| variables.contains_key(*name);
    let says = |name, word| variables.get(name).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let may_ask_instance = says("AWS_EC2_METADATA_DISABLED", "false");
    let profile = Profile::load(&variables, may_ask_instance);

    if let Ok(profile) = &profile {
        for (key, value) in [(Key::Region, profile.region()), (Key::Endpoint, profile.endpoint())] {
            if let (None, Some(value)) = (builder.get_config_value(&key), value) {
                builder = builder.with_config(key, value);
            }
        }
    }
    let setting = |key| builder.get_config_value(&key);
    let endpoint = setting(Key::S3Endpoint).or_else(|| setting(Key::Endpoint));
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }

    if says("AWS_SKIP_SIGNATURE", "true") {
        let unused =
            AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        return Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(unused))));
    }
    // object_store takes static keys before all else, and refuses one half of a pair.
    if ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].iter().any(is_set) {
        return Ok(builder);
    }
    let is_named = is_set(&"AWS_PROFILE");
    let is_profile_meant = is_named && !profile.as_ref().is_ok_and(|it| !it.has_credentials());
    if !is_profile_meant {
        if may_ask_instance || SOURCES.iter().any(|names| names.iter().all(is_set)) {
            return Ok(builder);
        }
        if let Some([given, missing]) = SOURCES.into_iter().find(|names| is_set(&names[0])) {
            return Err(error!(InvalidArgument, "no S3 credentials: {given} needs {missing} too"));
        }
    }
    let profile = profile?;
    ensure!(
        profile.has_credentials(),
        InvalidArgument,
        "no S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE for a \
         profile in ~/.aws, AWS_SKIP_SIGNATURE=true for a public bucket, or \
         AWS_EC2_METADATA_DISABLED=false for an EC2 instance's role"
    );
    Ok(builder.with_credentials(Arc::new(profile)))
}

/// These look at the chosen provider, and let none that needs a network fetch anything.
#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::{TempDir, tempdir};

    use super::*;
    use crate::runtime;
    use crate::s3::Bucket;

    fn variables(text: &str) -> Vec<(String, String)> {
        let pairs = text.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn bucket(text: &str) -> Result<Bucket> {
        Bucket::new("b", variables(&format!("AWS_ENDPOINT_URL=http://127.0.0.1:9 {text}")))
    }

    /// The provider's debug text, or why there is none.
    fn chosen(text: &str) -> String {
        bucket(text).map_or_else(|e| e.to_string(), |it| format!("{:?}", it.store.credentials()))
    }

    #[test]
    fn no_mix_of_variables_leads_to_the_instance_unless_it_is_asked_for() {
        let names = [SOURCES.concat(), vec!["AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"]].concat();
        for mix in 0..1 << names.len() {
            let set = names.iter().enumerate().filter(|(bit, _)| mix >> bit & 1 == 1);
            let text: String = set.map(|(_, name)| format!("{name}=/x ")).collect();
            assert!(!chosen(&text).contains("InstanceCredentialProvider"), "{text}");
        }
        for (text, outcome) in [
            ("AWS_WEB_IDENTITY_TOKEN_FILE=/x AWS_EC2_METADATA_DISABLED=true", "needs AWS_ROLE_ARN"),
            ("AWS_WEB_IDENTITY_TOKEN_FILE=/x AWS_ROLE_ARN=", "needs AWS_ROLE_ARN"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI=/x", "needs AWS_CONTAINER_AUTHORIZATION_TOKEN"),
            ("AWS_WEB_IDENTITY_TOKEN_FILE=/x AWS_ROLE_ARN=r", "WebIdentityProvider"),
            ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/x", "TaskCredentialProvider"),
            ("AWS_SKIP_SIGNATURE=true", "StaticCredentialProvider"),
            ("AWS_EC2_METADATA_DISABLED=false", "InstanceCredentialProvider"),
            ("", "no S3 credentials"),
        ] {
            assert!(chosen(text).contains(outcome), "{text}: {}", chosen(text));
        }
    }

    fn home() -> TempDir {
        let home = tempdir().unwrap();
        let put = |name: &str, text: &str| fs::write(home.path().join(name), text).unwrap();
        fs::create_dir(home.path().join(".aws")).unwrap();
        put("keys", r#"{"Version": 1, "AccessKeyId": "third", "SecretAccessKey": "hush"}"#);
        put(
            ".aws/credentials",
            "[default]\naws_access_key_id = first\naws_secret_access_key = hush\n\
             [work]\naws_access_key_id = second\naws_secret_access_key = hush\n",
        );
        let config = format!(
            "[profile work]\nregion = eu-north-1\nendpoint_url = http://127.0.0.1:7\n\
             [profile tool]\ncredential_process = cat {}/keys\n",
            home.path().display()
        );
        put(".aws/config", &config);
        home
    }

    #[test]
    fn a_profile_gives_keys_region_and_endpoint_unless_variables_do() {
        let home = home();
        let with_home = |text| format!("HOME={} {text}", home.path().display());
        for (text, key) in [
            ("", "first"),
            ("AWS_PROFILE=work", "second"),
            ("AWS_PROFILE=tool", "third"),
            ("AWS_PROFILE=work AWS_ACCESS_KEY_ID=own AWS_SECRET_ACCESS_KEY=hush", "own"),
        ] {
            let store = bucket(&with_home(text)).unwrap().store;
            let credential = runtime().unwrap().block_on(store.credentials().get_credential());
            assert_eq!(credential.unwrap().key_id, key);
            assert!(!format!("{:?}", store.credentials()).contains("hush"));
        }
        assert!(chosen(&with_home("AWS_PROFILE=wrok")).contains("no profile \"wrok\""));

        let settings = |text| {
            let builder = builder(variables(&with_home(text))).unwrap();
            [Key::Region, Key::Endpoint].map(|key| builder.get_config_value(&key).unwrap())
        };
        assert_eq!(settings("AWS_PROFILE=work"), ["eu-north-1", "http://127.0.0.1:7"]);
        assert_eq!(settings("AWS_PROFILE=work AWS_REGION=us-west-2")[0], "us-west-2");
    }
}
