package io.pocketmq.internal.state;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.LittleEndian;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The state at one log position, cut under the append lock and written outside it, and the owner of a checkpoint's layout.
 *
 * <pre>
 * header: the subject is the log position
 * blocks: int32 length, int32 CRC32C XOR the block's position in the file, bytes
 * </pre>
 *
 * The first block holds everything but the rows, and in format 2 ends with {@link Sections}. The blocks after it hold the rows of
 * the de-duplication ids and then of the held messages. An empty block ends the file.
 */
public final class Snapshot {
    private static final char KIND = 'C';
    private static final int BLOCK_HEADER_BYTES = 8;
    private static final int ROW_BLOCK_BYTES = 64 << 10;

    /** What a checkpoint says besides the state. One in format 1 lists no segments. */
    public record Cut(long position, List<Segment.Extent> segments) {}

    private final long position;
    private final int format;
    private final Encoder catalog = new Encoder(256);

    /** How much of the catalog comes before the sections. */
    private final int stateLength;

    private final Encoder sections;

    /** Where the sections start that are part of the state, which the list of segments is not. */
    private final int sectionsOfState;

    private final SentIds sentIds;
    private final HeldRows held;
    private final long rowBytes;

    /** Cuts a state. With no segments it is written in format 1. */
    public Snapshot(State state, Cut cut) {
        assert state.isLocked();
        this.position = cut.position();
        this.format = cut.segments().isEmpty() ? 1 : 2;
        this.sentIds = state.sentIds.snapshot();
        this.held = state.held.snapshot();
        this.rowBytes = rowBytes(state);
        catalog.claim(BLOCK_HEADER_BYTES);
        catalog.putLong(state.logStart)
                .putLong(state.lastTime)
                .putInt(state.lastTopicId)
                .putInt(state.lastGroupId);
        catalog.putInt(state.topicsById.size());
        for (Topic topic : state.topics()) {
            encode(topic);
        }
        catalog.putInt(state.groupsById.size());
        for (Group group : state.groups()) {
            encode(group);
        }
        state.transactions.encode(catalog);
        int values = 0;
        for (Map<String, String> namespace : state.values.values()) {
            values += namespace.size();
        }
        catalog.putInt(values);
        state.values.forEach((namespace, map) -> map.forEach(
                (key, value) -> catalog.putText(namespace).putText(key).putText(value)));
        this.stateLength = catalog.length();
        this.sections = new Encoder(64);
        this.sectionsOfState = Sections.encode(sections, state, cut.segments());
        if (format > 1) {
            int at = catalog.claim(sections.length());
            System.arraycopy(sections.bytes(), 0, catalog.bytes(), at, sections.length());
        }
    }

    public int format() {
        return format;
    }

    /** Returns about how much of a checkpoint the rows take, and never less. */
    public static long rowBytes(State state) {
        HeldTable table = state.held;
        long rows = 2L * table.count() - table.count(HeldState.SCHEDULED) - table.count(HeldState.PREPARED);
        return rows * (HeldTable.ROW_BYTES / 2 + 1) + state.sentIds.size() * (SentIds.ROW_BYTES + 1L);
    }

    public long position() {
        return position;
    }

    /** Returns the size of all but the rows. */
    public long catalogBytes() {
        return FileHeader.BYTES + catalog.length() + 2L * BLOCK_HEADER_BYTES;
    }

    public long fileBytes() {
        return catalogBytes() + rowBytes;
    }

    /** Returns the sorted log positions of the held messages' records. */
    public long[] heldPositions() {
        return IntStream.range(0, held.slots())
                .filter(held::isUsed)
                .mapToLong(held::position)
                .sorted()
                .toArray();
    }

    /** Returns whether another snapshot is of the same state, whichever slots its held messages are in. */
    public boolean isSameState(Snapshot other) {
        return Arrays.equals(
                        catalog.bytes(),
                        BLOCK_HEADER_BYTES,
                        stateLength,
                        other.catalog.bytes(),
                        BLOCK_HEADER_BYTES,
                        other.stateLength)
                && Arrays.equals(
                        sections.bytes(),
                        sectionsOfState,
                        sections.length(),
                        other.sections.bytes(),
                        other.sectionsOfState,
                        other.sections.length())
                && rowDigest() == other.rowDigest();
    }

    /** Returns how many rows there are, counting the free slots of held messages. */
    private int rows() {
        return sentIds.size() + held.slots();
    }

    private void encodeRow(int row, Encoder out) {
        if (row < sentIds.size()) {
            sentIds.encode(row, out);
        } else if (held.isUsed(row - sentIds.size())) {
            held.encode(row - sentIds.size(), out);
        }
    }

    private long rowDigest() {
        Encoder row = new Encoder(HeldTable.ROW_BYTES);
        long digest = 0;
        for (int i = 0; i < rows(); i++) {
            row.clear(HeldTable.ROW_BYTES);
            encodeRow(i, row);
            if (row.length() > 0) {
                digest += (1L << Integer.SIZE) + FileHeader.checksum(row.bytes(), 0, row.length());
            }
        }
        return digest;
    }

    private void encode(Topic topic) {
        catalog.putInt(topic.id)
                .putText(topic.name)
                .putInt(topic.readQueues)
                .putInt(topic.writeQueues)
                .putByte(Topic.PERMISSIONS.indexOf(topic.permission));
        catalog.putInt(topic.queueCount());
        for (QueueState queue : topic.queues) {
            catalog.putLong(queue.min).putLong(queue.end);
        }
        catalog.putBoolean(topic.resized).putInt(topic.barriers.size());
        for (long[] ends : topic.barriers) {
            catalog.putInt(ends.length);
            Arrays.stream(ends).forEach(catalog::putLong);
        }
    }

    private static void decodeTopic(Decoder in, State state) {
        Topic topic =
                state.putTopic(in.getInt(), in.getText(), in.getInt(), in.getInt(), in.getChoice(Topic.PERMISSIONS));
        state.growQueues(topic, in.getCount());
        for (QueueState queue : topic.queues) {
            queue.min = Checks.between("first offset", in.getLong(), 0, Long.MAX_VALUE / 64);
            queue.end = Checks.between("last offset", in.getLong(), queue.min, Long.MAX_VALUE / 64);
        }
        topic.resized = in.getBoolean();
        List<long[]> barriers = new ArrayList<>();
        for (int count = in.getCount(); count > 0; count--) {
            long[] ends = new long[(int) Checks.between("size of a barrier", in.getCount(), 0, topic.queueCount())];
            Arrays.setAll(ends, queue -> in.getLong());
            barriers.add(ends);
        }
        topic.barriers = barriers;
    }

    private void encode(Group group) {
        group.config.encode(catalog.putInt(group.id).putText(group.name));
        catalog.putInt(group.progress().size());
        for (Progress progress : group.progress()) {
            catalog.putInt(progress.queue.topic.id)
                    .putInt(progress.queue.id)
                    .putLong(progress.committed)
                    .putLong(progress.lost)
                    .putBoolean(progress.following);
            progress.finished.encode(catalog);
            Progress.Stall stall = progress.stall;
            catalog.putBoolean(stall != null);
            if (stall != null) {
                stall.encode(catalog);
            }
        }
    }

    private static void decodeGroup(Decoder in, State state) {
        Group group = state.addGroup(in.getInt(), in.getText(), GroupConfig.decode(in));
        for (int count = in.getCount(); count > 0; count--) {
            Progress progress = group.follow(Records.queue(state, in.getInt(), in.getInt()));
            progress.committed =
                    Checks.between("committed offset", in.getLong(), progress.queue.min, progress.queue.end);
            progress.lost = in.getLong();
            progress.following = in.getBoolean();
            progress.finished.addAll(Ranges.decode(in));
            progress.stall = in.getBoolean() ? Progress.Stall.decode(in) : null;
        }
    }

    public void writeTo(DiskFile file, long storeId) {
        new FileHeader(KIND, format, storeId, position, 0).writeTo(file);
        long at = writeBlock(file, FileHeader.BYTES, catalog);
        Encoder block = new Encoder(BLOCK_HEADER_BYTES);
        int row = 0;
        do {
            block.clear(2 * ROW_BLOCK_BYTES);
            block.claim(BLOCK_HEADER_BYTES);
            for (; row < rows() && block.length() < ROW_BLOCK_BYTES; row++) {
                encodeRow(row, block);
            }
            at = writeBlock(file, at, block);
        } while (block.length() > BLOCK_HEADER_BYTES);
    }

    private static long writeBlock(DiskFile file, long at, Encoder block) {
        int length = block.length() - BLOCK_HEADER_BYTES;
        LittleEndian.putInt(block.bytes(), 0, length);
        LittleEndian.putInt(
                block.bytes(),
                Integer.BYTES,
                FileHeader.checksum(block.bytes(), BLOCK_HEADER_BYTES, length) ^ (int) at);
        file.write(at, block.bytes(), 0, block.length());
        return at + block.length();
    }

    /**
     * Reads a checkpoint into an empty state.
     *
     * @throws CorruptStoreException if it is damaged, and the state is then of no use
     */
    public static Cut read(DiskFile file, String path, long storeId, State state) {
        FileHeader header = FileHeader.read(file, KIND, path);
        if (header == null || header.storeId() != storeId) {
            throw new CorruptStoreException(path, 0, "its header is not valid, or is of another store");
        }
        long at = FileHeader.BYTES;
        Sections sections = Sections.NONE;
        try {
            for (byte[] block = readBlock(file, at);
                    at == FileHeader.BYTES || block.length > 0;
                    block = readBlock(file, at)) {
                Decoder in = new Decoder(block, 0, block.length);
                if (at == FileHeader.BYTES) {
                    decodeCatalog(in, state);
                    sections = header.version() > 1 ? Sections.decode(in, state, path, header.subject()) : sections;
                }
                while (in.hasMore()) {
                    if (state.sentIds.size() < sections.sentIds()) {
                        state.sentIds.load(in, header.subject());
                    } else {
                        state.held.load(in);
                    }
                }
                at += BLOCK_HEADER_BYTES + block.length;
            }
            state.held.finishLoading();
            Checks.between("number of de-duplication ids", sections.sentIds(), 0, state.sentIds.size());
            List<Segment.Extent> segments = sections.segments();
            long end = segments.isEmpty()
                    ? header.subject()
                    : segments.get(segments.size() - 1).end();
            return new Cut(
                    Checks.between("log position", header.subject(), Math.max(end, state.logStart + 1), end), segments);
        } catch (PocketMQException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new CorruptStoreException(path, at, "the block there is not valid (" + e.getMessage() + ")");
        }
    }

    private static byte[] readBlock(DiskFile file, long at) {
        byte[] header = new byte[BLOCK_HEADER_BYTES];
        Checks.between(
                "length of a block's header", file.read(at, header, 0, header.length), header.length, header.length);
        byte[] block = new byte
                [(int) Checks.between(
                        "length of the block", LittleEndian.getInt(header, 0), 0, file.length() - at - header.length)];
        file.read(at + header.length, block, 0, block.length);
        if (LittleEndian.getInt(header, Integer.BYTES) != (FileHeader.checksum(block, 0, block.length) ^ (int) at)) {
            throw new IllegalArgumentException("it fails its checksum");
        }
        return block;
    }

    private static void decodeCatalog(Decoder in, State state) {
        state.logStart = Checks.between("start of the log", in.getLong(), 0, Long.MAX_VALUE / 2);
        state.lastTime = in.getLong();
        state.lastTopicId = in.getInt();
        state.lastGroupId = in.getInt();
        for (int count = in.getCount(); count > 0; count--) {
            decodeTopic(in, state);
        }
        for (int count = in.getCount(); count > 0; count--) {
            decodeGroup(in, state);
        }
        state.transactions.decode(in);
        for (int count = in.getCount(); count > 0; count--) {
            state.putValue(in.getText(), in.getText(), in.getText());
        }
    }
}
