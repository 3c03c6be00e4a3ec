//! Makes clients, for our own cluster and for routes.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Result;

use super::{ApiClient, ApiError, connection::Connection, retry};
use crate::RequestRoute;

impl ApiClient {
    /// Takes credentials from the first of `kubeconfig`, `$KUBECONFIG`, the pod's account and `~/.kube/config`.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        // Boxed, or every write's future would have room for it.
        let connection = Arc::new(Box::pin(Connection::open(kubeconfig, context)).await?);
        Ok(Self {
            connection,
            patience: retry::PATIENCE,
            versions: Arc::default(),
            openapi: Arc::default(),
            others: Arc::default(),
            user: None,
        })
    }

    /// For a caller with a deadline of its own: a request waits at most this long, in all, for a server that is busy.
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        &self.connection.default_namespace
    }

    /// Whether the credentials have been refused, or could not be renewed, for more than a moment.
    pub fn cannot_authenticate(&self) -> bool {
        self.connection.authentication.is_lost()
    }

    /// The client for requests along `route`.
    pub async fn via(&self, route: &RequestRoute) -> Result<Self, ApiError> {
        let (user, patience) = (route.user.clone(), self.patience);
        let Some(path) = &route.kubeconfig else { return Ok(Self { user, ..self.clone() }) };
        let known = self.others.lock().get(path).cloned();
        if let Some(known) = known {
            return Ok(Self { patience, user, ..known });
        }
        let unusable = |error| ApiError::new(ApiError::NO_ANSWER, format!("{error:#}"));
        let other = Self::connect(Some(path), None).await.map_err(unusable)?;
        self.others.lock().insert(path.clone(), other.clone());
        Ok(Self { patience, user, ..other })
    }
}
