//! The native methods that create a cache of open tails and look tails up in it.

use std::path::PathBuf;

use orcmeta::tail::{Cache, CacheOptions, Options, Tail};

use crate::boundary::{AnyHandle, FromJava, Handle};
use crate::jvm::Callback;
use crate::pack::{Packer, Unpacker};

natives! {
    fn cacheNew(_, settings: Vec<u8>, tail: Options) -> Handle {
        let mut options = CacheOptions { tail, ..CacheOptions::default() };
        let mut input = Unpacker(&settings);
        while !input.is_empty() {
            options.set(input.number()? as u32, input.number()?)?;
        }
        Cache::new(&options).map(Handle::new)
    }

    fn cacheOpenPath(_, cache: &Cache, path: PathBuf) -> Handle {
        cache.open_path(path).map(Handle::new)
    }

    // `load` writes the address of a tail into its array.
    fn cacheGetOrLoad(env, cache: &Cache, key: Vec<u8>, token: Vec<u8>, load: Callback) -> Handle {
        let tail = cache.get_or_load(&key, &token, |_| {
            let mut address = [0; 8];
            let read = |array| env.read_into(array, 0, &mut address);
            env.call_back(load.0, 0, || env.new_array(8), read)?;
            // SAFETY: `TailCache` passes a handle of its own, and closes it after this call.
            unsafe { AnyHandle::from_java(env, i64::from_ne_bytes(address)) }?.get().cloned()
        });
        tail.map(Handle::new)
    }

    // 0 for none.
    fn cacheGet(_, cache: &Cache, key: Vec<u8>, token: Vec<u8>) -> i64 {
        Ok(cache.get(&key, &token)?.map_or(0, |tail| Handle::new(tail).0))
    }

    fn cachePut(_, cache: &Cache, key: Vec<u8>, token: Vec<u8>, tail: &Tail) -> Handle {
        cache.insert(&key, &token, tail).map(Handle::new)
    }

    fn cacheToken(_, cache: &Cache, key: Vec<u8>) -> Option<Vec<u8>> {
        Ok(cache.token(&key))
    }

    fn cacheRemove(_, cache: &Cache, key: Vec<u8>) -> bool {
        Ok(cache.remove(&key))
    }

    fn cacheClear(_, cache: &Cache) -> () {
        cache.clear();
        Ok(())
    }

    fn cacheCounters(_, cache: &Cache) -> Packer {
        let it = cache.counters();
        Ok(Packer::with(|out| {
            out.numbers([it.hits, it.misses, it.evictions, it.expirations, it.invalidations])
                .numbers([it.entries, it.bytes]);
        }))
    }

    fn cacheMemory(_, cache: &Cache) -> usize {
        Ok(cache.memory_bytes())
    }
}
