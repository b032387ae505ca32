package io.pocketmq.internal.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.slf4j.LoggerFactory;

/** Finds out what kind of file system a directory is on. */
final class Volumes {
    private Volumes() {}

    static boolean isCopyOnWrite(Path directory) {
        try {
            return isCopyOnWrite(typeOf(directory));
        } catch (IOException e) {
            LoggerFactory.getLogger(Volumes.class).debug("Could not tell the file system of {}", directory, e);
            return false;
        }
    }

    static boolean isCopyOnWrite(String type) {
        return switch (type.toLowerCase(Locale.ROOT)) {
            case "btrfs", "zfs", "apfs", "bcachefs", "nilfs2", "refs" -> true;
            default -> false;
        };
    }

    /** Reads Linux's mount table directly, which loads none of the classes behind {@code Files.getFileStore}. */
    private static String typeOf(Path directory) throws IOException {
        File mounts = new File("/proc/self/mounts");
        if (!mounts.canRead()) {
            return Files.getFileStore(directory).type();
        }
        try (InputStream in = new FileInputStream(mounts)) {
            return typeIn(
                    new String(in.readAllBytes(), UTF_8), directory.toRealPath().toString());
        }
    }

    /** Returns the type of the deepest mount above a path; of two at one place, the later hides the earlier. */
    static String typeIn(String mountTable, String realPath) {
        String type = "";
        int deepest = -1;
        for (String line : mountTable.split("\n", -1)) {
            String[] fields = line.split(" ", 4);
            if (fields.length == 4) {
                String point = unescape(fields[1]);
                if (point.length() >= deepest && isAtOrBelow(realPath, point)) {
                    deepest = point.length();
                    type = fields[2];
                }
            }
        }
        return type;
    }

    private static boolean isAtOrBelow(String path, String point) {
        return path.startsWith(point)
                && (point.equals("/") || path.length() == point.length() || path.charAt(point.length()) == '/');
    }

    private static String unescape(String field) {
        return field.replace("\\040", " ")
                .replace("\\011", "\t")
                .replace("\\012", "\n")
                .replace("\\134", "\\");
    }
}
