use super::*;

const NAME: &str = "hooks.kube-system.svc";

fn at(day: i64, minute: i64) -> Timestamp {
    Timestamp::from_second(1_900_000_000 + day * 86_400 + minute * 60).unwrap()
}

fn fresh() -> CertificateFiles {
    CertificateFiles::default().renewed(NAME, "", at(0, 0)).unwrap()
}

#[test]
fn good_material_is_kept_byte_for_byte() {
    let material = fresh();
    assert!(material.identity(NAME, at(0, 0)).is_some());
    assert!(material.renewed(NAME, &material.authorities, at(3000, 0)).unwrap() == material);
}

#[test]
fn a_wrong_or_broken_leaf_is_reissued_under_the_same_authority() {
    let good = fresh();
    for (name, material) in [
        ("other.example", good.clone()),
        (NAME, CertificateFiles { key: fresh().key, ..good.clone() }),
        (NAME, CertificateFiles { chain: "junk".into(), ..good.clone() }),
    ] {
        assert!(material.identity(name, at(1, 0)).is_none());
        let renewed = material.renewed(name, "", at(1, 0)).unwrap();
        assert!(renewed.identity(name, at(1, 0)).is_some() && renewed.authorities == good.authorities);
    }
}

#[test]
fn a_new_authority_overlaps_the_old_one_and_then_stands_alone() {
    let old = fresh();
    for (stored, day) in [(old.clone(), 3600), (CertificateFiles::default(), 5)] {
        let new = stored.renewed(NAME, &old.authorities, at(day, 0)).unwrap();
        let old_leaf_under =
            |material: &CertificateFiles| CertificateFiles { authorities: material.authorities.clone(), ..old.clone() };
        assert!(new.authority_key != old.authority_key && new.identity(NAME, at(day + 3000, 0)).is_some());
        assert!(old_leaf_under(&new).identity(NAME, at(day, 0)).is_some());
        assert!(new.renewed(NAME, "", at(day, 9)).unwrap() == new);

        let later = new.renewed(NAME, &new.authorities, at(day, 11)).unwrap();
        assert!(later.chain == new.chain && later.identity(NAME, at(day, 11)).is_some());
        assert!(old_leaf_under(&later).identity(NAME, at(day, 11)).is_none());
    }
}
