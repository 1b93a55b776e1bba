//! Reports what an attempt spends at its gateway.

use caf_domain::{Counted, Usd};
use caf_ports::AgentStart;

use crate::gateway::Gateway;

/// Runs `work`, and meanwhile gives `meter` the attempt's spend whenever that has changed.
pub async fn metered<T>(gateway: Option<&Gateway>, meter: impl Fn(Usd), work: impl Future<Output = T>) -> T {
    let mut counted = gateway.map(Gateway::counted);
    let report = async {
        while let Some(counted) = &mut counted
            && counted.changed().await.is_ok()
        {
            let usd = counted.borrow_and_update().cost.usd;
            meter(usd);
        }
        std::future::pending().await
    };
    tokio::select! {
        done = work => done,
        never = report => never,
    }
}

/// Closes the gateway, and reports the attempt's last figures.
pub async fn settle(gateway: Option<Gateway>, start: &AgentStart<'_>) -> Counted {
    let (counted, model) = match gateway {
        Some(gateway) => gateway.close().await,
        None => Default::default(),
    };
    (start.meter)(counted.cost.usd);
    (start.tokens)(counted.tokens);
    if let Some(model) = model {
        (start.model)(&model);
    }
    counted
}
