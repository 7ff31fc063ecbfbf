"""What each track must hold, as `Dataset.fingerprint`: a hash of every video's pixels and label, in order."""

CHECKSUMS = {
    "tracking-1": {
        "core": "c127756733813bac",
        "slow": "939de4ad55f263b1",
        "fast": "791ce3d18e324225",
        "crowd": "bbd86a83dba9b780",
        "long": "9088aed12b2f3b11",
        "close": "ee98a85350d6c29e",
        "occluded": "c2154418b84d55c1",
        "recoloured": "aafd2631e73cbe24",
        "several": "0ef432b2673040b3",
    },
    "paper": {
        "original-1d-32f": "083c35a484f9cc06",
        "original-15d-32f": "c3f79421cea0dbe0",
        "original-26d-32f": "ddfbb22a857afcfb",
        "original-1d-64f": "ce468d34b058cdbf",
        "original-15d-64f": "cb5dc06672baac7b",
        "original-26d-64f": "475b0cc43c360e5c",
    },
}
