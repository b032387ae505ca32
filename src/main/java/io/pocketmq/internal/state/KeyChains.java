package io.pocketmq.internal.state;

import java.nio.charset.StandardCharsets;
import org.agrona.collections.Long2LongHashMap;

/**
 * For each blocked key, its held messages in the order in which they were held. Only the first may be delivered. A key is
 * a 64-bit hash of the group, the topic and the key's bytes, salted by the store, so that no key text is kept in memory.
 */
final class KeyChains {
    private final HeldRows rows;
    private final Long2LongHashMap heads = new Long2LongHashMap(-1);

    /** Each chain is a ring, so the one before its head is its tail. */
    private final SlotLists links = new SlotLists();

    KeyChains(HeldRows rows) {
        this.rows = rows;
    }

    /** Returns a hash that is never 0. */
    static long hash(long salt, int groupId, int topicId, String key) {
        long hash = mix(salt ^ ((long) groupId << 32 | topicId));
        for (byte b : key.getBytes(StandardCharsets.UTF_8)) {
            hash = mix(hash + (b & 0xff) + 1);
        }
        return hash == 0 ? 1 : hash;
    }

    private static long mix(long value) {
        long mixed = (value ^ value >>> 32) * 0x9e3779b97f4a7c15L;
        return mixed ^ mixed >>> 29;
    }

    /** Returns the first slot of a key's chain, or -1. */
    int head(long key) {
        return (int) heads.get(key);
    }

    void add(int slot) {
        int head = head(rows.key(slot));
        int before = head < 0 ? -1 : links.previous(head);
        if (head < 0 || rows.id(slot) < rows.id(head)) {
            heads.put(rows.key(slot), slot);
        } else {
            while (rows.id(before) > rows.id(slot)) {
                before = links.previous(before);
            }
        }
        links.add(slot, before);
    }

    void remove(int slot) {
        int head = links.remove(slot, head(rows.key(slot)));
        if (head < 0) {
            heads.remove(rows.key(slot));
        } else {
            heads.put(rows.key(slot), head);
        }
    }

    /** Frees memory, once there are no chains. */
    void shrink() {
        links.shrink();
        heads.compact();
    }
}
