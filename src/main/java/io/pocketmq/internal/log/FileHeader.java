package io.pocketmq.internal.log;

import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.payload.LittleEndian;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The start of every file that holds data.
 *
 * <pre>
 *  0  4 bytes  "PMQ" and a letter for the kind of file
 *  4  int32    format version
 *  8  int64    store id
 * 16  int64    subject: a log position or a queue offset, by kind
 * 24  int32    extent: a size or a count, by kind
 * 28  int32    CRC32C of the bytes before
 * </pre>
 */
public record FileHeader(char kind, int version, long storeId, long subject, int extent) {
    public static final int BYTES = 32;
    public static final int NEWEST_VERSION = 2;

    private static final String CHANGED_IN_FORMAT_2 = "MCP";
    private static final int CHECKSUM = 28;

    /** Makes the header of a file whose layout has not changed since format 1. */
    public FileHeader(char kind, long storeId, long subject, int extent) {
        this(kind, 1, storeId, subject, extent);
    }

    private static int magic(char kind) {
        return 'P' | 'M' << 8 | 'Q' << 16 | kind << 24;
    }

    private static int newestOf(char kind) {
        return CHANGED_IN_FORMAT_2.indexOf(kind) >= 0 ? NEWEST_VERSION : 1;
    }

    public static int checksum(byte[] bytes, int start, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, start, length);
        return (int) crc.getValue();
    }

    public void writeTo(DiskFile file) {
        Encoder out = new Encoder(BYTES)
                .putInt(magic(kind))
                .putInt(version)
                .putLong(storeId)
                .putLong(subject)
                .putInt(extent);
        out.putInt(checksum(out.bytes(), 0, CHECKSUM));
        file.write(0, out.bytes(), 0, BYTES);
    }

    /**
     * Returns whether a header passes its checksum once its version field is replaced by a known version. If so, that
     * field is damaged, and the file is not from a newer release.
     */
    public static boolean isWholeButForVersion(DiskFile file) {
        byte[] bytes = new byte[BYTES];
        int read = file.read(0, bytes, 0, BYTES);
        for (int version = 1; version <= newestOf((char) bytes[3]) && read == BYTES; version++) {
            LittleEndian.putInt(bytes, Integer.BYTES, version);
            if (LittleEndian.getInt(bytes, CHECKSUM) == checksum(bytes, 0, CHECKSUM)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Returns a file's header, or null if it is damaged or of another kind.
     *
     * @throws UnsupportedFormatException if a newer version wrote it
     */
    public static @Nullable FileHeader read(DiskFile file, char kind, String path) {
        byte[] bytes = new byte[BYTES];
        Decoder in = new Decoder(bytes, 0, BYTES);
        if (file.read(0, bytes, 0, BYTES) < BYTES || in.getInt() != magic(kind)) {
            return null;
        }
        int version = in.getInt();
        int newest = newestOf(kind);
        if (version > newest) {
            throw new UnsupportedFormatException(path + " has format version " + version
                    + ", but this PocketMQ reads such a file only up to version " + newest + ". Use a newer PocketMQ.");
        }
        FileHeader header = new FileHeader(kind, version, in.getLong(), in.getLong(), in.getInt());
        return version >= 1 && in.getInt() == checksum(bytes, 0, CHECKSUM) ? header : null;
    }
}
