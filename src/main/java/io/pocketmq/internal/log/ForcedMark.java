package io.pocketmq.internal.log;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.space.StoreFiles;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * A lower bound on how far the log is forced, which tells damage (before it) from a torn tail (after it). The file also
 * gives the store its id and its format, and every release reads it first. Thread-safe.
 *
 * <pre>
 * header, whose subject is the mask of the features that a reader must know; then a slot at 512 and a slot at 1024:
 *  0  int64  sequence; the valid slot with the higher one counts
 *  8  int64  log position
 * 16  uint8  1 if the store was closed cleanly there
 * 17  int32  CRC32C of the bytes before
 * </pre>
 *
 * One slot is overwritten until the file is forced, and then the other, so a power cut always leaves one whole.
 */
public final class ForcedMark implements AutoCloseable {
    public static final String FILE = "mark";

    private static final char KIND = 'M';
    private static final int SLOT_SPACING = 512;
    private static final int CHECKED_BYTES = 17;
    private static final int SLOT_BYTES = CHECKED_BYTES + Integer.BYTES;

    /** A later feature gets a bit here, which a store sets before it first writes what older releases cannot read. */
    private static final long KNOWN_FEATURES = 0;

    /** What the file says. {@code freeSlot} is the slot that may be overwritten. */
    public record Reading(long storeId, int format, long position, boolean clean, long sequence, int freeSlot) {}

    private final Disk disk;
    private final long storeId;
    private final Encoder slotBytes = new Encoder(SLOT_BYTES);
    private volatile int format;

    @GuardedBy("this")
    private @Nullable DiskFile file;

    @GuardedBy("this")
    private long position;

    @GuardedBy("this")
    private long sequence;

    @GuardedBy("this")
    private int slot;

    public ForcedMark(Disk disk, Reading reading) {
        this.disk = disk;
        this.storeId = reading.storeId();
        this.format = reading.format();
        this.file = disk.open(FILE);
        this.position = reading.position();
        this.sequence = reading.sequence();
        this.slot = reading.freeSlot();
    }

    public static void create(Disk disk, long storeId, int format, long position) {
        StoreFiles.publish(disk, FILE, file -> writeWhole(file, storeId, format, 1, position));
    }

    private static void writeWhole(DiskFile file, long storeId, int format, long sequence, long position) {
        file.zero(0, 3L * SLOT_SPACING);
        new FileHeader(KIND, format, storeId, 0, 0).writeTo(file);
        for (int slot = 0; slot < 2; slot++) {
            writeSlot(file, new Encoder(SLOT_BYTES), slot, sequence - 1 + slot, position, false);
        }
    }

    public int format() {
        return format;
    }

    /**
     * Raises the store's format to the newest, by one rename. Returns false if it was there already.
     *
     * @throws OutcomeUnknownException if the rename may not be durable
     */
    public synchronized boolean upgrade() {
        if (format == FileHeader.NEWEST_VERSION) {
            return false;
        }
        String temporary = FILE + StoreFiles.TEMPORARY;
        try {
            try (DiskFile fresh = disk.create(temporary)) {
                writeWhole(fresh, storeId, FileHeader.NEWEST_VERSION, sequence, position);
                fresh.force();
            }
            // Windows cannot rename an open file, or rename another file over it.
            closeFile();
            disk.rename(temporary, FILE);
        } catch (PocketMQException e) {
            StoreFiles.discard(disk, temporary, e);
            throw e;
        }
        try {
            disk.forceFolder("");
        } catch (PocketMQException e) {
            throw new OutcomeUnknownException("Could not force the folder of " + disk.describe(FILE), e);
        }
        format = FileHeader.NEWEST_VERSION;
        return true;
    }

    public static Reading read(Disk disk) {
        String path = disk.describe(FILE);
        try (DiskFile file = disk.open(FILE)) {
            FileHeader header = FileHeader.read(file, KIND, path);
            if (header == null) {
                throw new CorruptStoreException(path, 0, "its header is not valid");
            }
            long unknown = header.subject() & ~KNOWN_FEATURES;
            if (unknown != 0) {
                throw new UnsupportedFormatException(path + " says that the store uses feature "
                        + Long.numberOfTrailingZeros(unknown) + " of format " + header.version()
                        + ", which this PocketMQ does not know. Use a newer PocketMQ.");
            }
            Reading first = readSlot(file, header, 0);
            Reading second = readSlot(file, header, 1);
            if (first != null && second != null) {
                return first.sequence() > second.sequence() ? first : second;
            }
            Reading only = first != null ? first : second;
            if (only == null) {
                throw new CorruptStoreException(path, SLOT_SPACING, "neither of its slots is valid");
            }
            // The lost slot may have been the newer one, so a clean stop cannot be assumed.
            return new Reading(only.storeId(), only.format(), only.position(), false, only.sequence(), only.freeSlot());
        }
    }

    private static @Nullable Reading readSlot(DiskFile file, FileHeader header, int slot) {
        byte[] bytes = new byte[SLOT_BYTES];
        int read = file.read((slot + 1L) * SLOT_SPACING, bytes, 0, SLOT_BYTES);
        Decoder in = new Decoder(bytes, 0, SLOT_BYTES);
        long sequence = in.getLong();
        Reading reading =
                new Reading(header.storeId(), header.version(), in.getLong(), in.getBoolean(), sequence, 1 - slot);
        return read == SLOT_BYTES && in.getInt() == FileHeader.checksum(bytes, 0, CHECKED_BYTES) ? reading : null;
    }

    private static void writeSlot(DiskFile file, Encoder out, int slot, long sequence, long position, boolean clean) {
        out.clear(SLOT_BYTES);
        out.putLong(sequence)
                .putLong(position)
                .putBoolean(clean)
                .putInt(FileHeader.checksum(out.bytes(), 0, CHECKED_BYTES));
        file.write((slot + 1L) * SLOT_SPACING, out.bytes(), 0, SLOT_BYTES);
    }

    /**
     * Rewrites and forces the current slot, which a killed process may have left only in the page cache. Call it before
     * the other slot is overwritten, so that one is always durable.
     */
    public synchronized void secure(Reading reading) {
        writeSlot(file(), slotBytes, 1 - slot, reading.sequence(), reading.position(), reading.clean());
        file().force();
    }

    /** Notes a position that is forced. The note itself may be lost, which leaves a lower one. */
    public synchronized void advance(long forced) {
        position = forced;
        writeSlot(file(), slotBytes, slot, ++sequence, position, false);
    }

    /** Notes a position that is forced, durably. */
    public synchronized void fix(long forced, boolean clean) {
        position = forced;
        writeSlot(file(), slotBytes, slot, ++sequence, position, clean);
        file().force();
        slot = 1 - slot;
    }

    @Override
    public synchronized void close() {
        closeFile();
    }

    @GuardedBy("this")
    private void closeFile() {
        CloseHelper.close(file);
        file = null;
    }

    @GuardedBy("this")
    private DiskFile file() {
        if (file == null) {
            file = disk.open(FILE);
        }
        return file;
    }
}
