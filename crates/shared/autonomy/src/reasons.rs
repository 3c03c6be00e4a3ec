//! The conditions and reasons that describe an autonomous site.

yurt_api::reports! {
    conditions {
        /// Whether enough nodes of an autonomous site are alive to show that its link to the cloud works. The pool has
        /// this condition only while a manager runs the controller `podbinding`.
        pub SITE_CONNECTED = "SiteConnected";
    }
    reasons {
        /// At least the threshold's share of the site's nodes are alive, so the link works. A node that stays silent
        /// now counts as dead, and its pods may be evicted.
        pub NODES_ALIVE = "NodesAlive", Normal;
        /// Too few of the site's nodes are alive, so the manager takes the link to be down. The site's pods stay on
        /// their nodes and in service until it returns.
        pub LINK_DOWN = "LinkDown", Waiting;
    }
}
