package io.pocketmq.internal.store;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.index.IndexEntries;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.message.MessageView;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** A filter, prepared so that a tag is tested by its hash in the index and then by its bytes in the record. */
final class Selection {
    final MessageFilter filter;

    /** The tags' hashes in sorted order; none unless the filter is a list of tags. */
    private final int[] hashes;

    private final byte[][] tags;

    Selection(MessageFilter filter) {
        this.filter = filter;
        List<String> sorted = new ArrayList<>(filter instanceof TagFilter tagFilter ? tagFilter.tags() : Set.of());
        if (sorted.size() > 1) {
            sorted.sort(Comparator.comparingInt(String::hashCode));
        }
        this.hashes = new int[sorted.size()];
        this.tags = new byte[sorted.size()][];
        for (int i = 0; i < hashes.length; i++) {
            hashes[i] = sorted.get(i).hashCode();
            tags[i] = sorted.get(i).getBytes(StandardCharsets.UTF_8);
        }
    }

    boolean passesAll() {
        return hashes.length == 0 && filter instanceof TagFilter;
    }

    static boolean passesAll(MessageFilter filter) {
        return filter instanceof TagFilter tagFilter && tagFilter.tags().isEmpty();
    }

    /**
     * Lists the index entries that may pass the filter, and returns how many. A damaged entry is included, since its
     * tag is unknown.
     */
    int findCandidates(IndexEntries entries, int count, int[] into) {
        if (hashes.length > 0) {
            return entries.select(count, hashes, into);
        }
        for (int i = 0; i < count; i++) {
            into[i] = i;
        }
        return count;
    }

    boolean passes(LogRecord record, MessageView view) {
        if (hashes.length == 0) {
            return filter instanceof TagFilter || filter.matches(view);
        }
        byte[] bytes = record.bytes();
        int hash = Payload.tagHash(bytes, record.payloadStart());
        int start = Payload.tagStart(bytes, record.payloadStart());
        int end = start + Payload.tagLength(bytes, record.payloadStart());
        for (int i = 0; i < hashes.length && hashes[i] <= hash; i++) {
            if (hashes[i] == hash && Arrays.equals(bytes, start, end, tags[i], 0, tags[i].length)) {
                return true;
            }
        }
        return false;
    }
}
