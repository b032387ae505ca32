package io.pocketmq.internal.space;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** What the parts of one store share to reach its files. */
public record StoreFiles(long storeId, MeteredDisk disk, Space space, MappingPool mappings) {
    public static final String TEMPORARY = ".tmp";

    private static final int NUMBER_DIGITS = 20;

    /** Returns {@code folder/00000000000000000042.suffix}. */
    public static String name(String folder, long number, String suffix) {
        String digits = Long.toString(number);
        return folder + "/" + "0".repeat(NUMBER_DIGITS - digits.length()) + digits + suffix;
    }

    /** Returns the number that is spelt in ASCII digits between two indexes of a name, or -1 if there is none. */
    public static long number(String name, int from, int to) {
        long number = from < to ? 0 : -1;
        for (int i = from; i < to; i++) {
            int digit = name.charAt(i) - '0';
            if (digit < 0 || digit > 9 || number >= Long.MAX_VALUE / 40) {
                return -1;
            }
            number = number * 10 + digit;
        }
        return number;
    }

    /** Returns the numbers of the files in a folder that {@link #name} could have named, in order. Others are not ours. */
    public static List<Long> numbers(Disk disk, String folder, String suffix) {
        List<Long> numbers = new ArrayList<>();
        for (String name : disk.list(folder)) {
            long number = name.length() == NUMBER_DIGITS + suffix.length() && name.endsWith(suffix)
                    ? number(name, 0, NUMBER_DIGITS)
                    : -1;
            if (number >= 0) {
                numbers.add(number);
            }
        }
        return numbers;
    }

    /** Writes a file that a crash leaves whole or absent: under a temporary name, forced, and then renamed durably. */
    public static void publish(Disk disk, String name, Consumer<DiskFile> content) {
        String temporary = name + TEMPORARY;
        try {
            try (DiskFile file = disk.create(temporary)) {
                content.accept(file);
                file.force();
            }
            disk.rename(temporary, name);
        } catch (PocketMQException e) {
            discard(disk, temporary, e);
            throw e;
        }
        disk.forceFolder(name.substring(0, Math.max(0, name.indexOf('/'))));
    }

    /** Deletes what a failed step left, without hiding the failure. */
    public static void discard(Disk disk, String name, PocketMQException failure) {
        try {
            disk.delete(name);
        } catch (PocketMQException e) {
            failure.addSuppressed(e);
        }
    }

    /** Deletes what a crash left of {@link #publish}. */
    public void deleteTemporaries(String folder, String suffix) {
        for (long number : numbers(disk, folder, suffix + TEMPORARY)) {
            disk.delete(name(folder, number, suffix + TEMPORARY));
        }
    }
}
