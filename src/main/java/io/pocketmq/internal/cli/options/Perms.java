package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.Permission;
import io.pocketmq.internal.arguments.Checks;
import java.util.Locale;

/** RocketMQ's numbers for a topic's permission: 4 to read plus 2 to write. */
public final class Perms {
    private Perms() {}

    public static Permission parse(String text) {
        return switch (text.strip().toUpperCase(Locale.ROOT)) {
            case "6", "RW", "READ_WRITE" -> Permission.READ_WRITE;
            case "4", "R", "READ_ONLY" -> Permission.READ_ONLY;
            case "2", "W", "WRITE_ONLY" -> Permission.WRITE_ONLY;
            case "0", "NONE" -> Permission.NONE;
            default ->
                throw new IllegalArgumentException(
                        Checks.quote(text) + " is not a permission: write 6 (RW), 4 (R), 2 (W) or 0 (NONE)");
        };
    }

    public static int number(Permission permission) {
        return switch (permission) {
            case READ_WRITE -> 6;
            case READ_ONLY -> 4;
            case WRITE_ONLY -> 2;
            case NONE -> 0;
        };
    }

    public static boolean canRead(Permission permission) {
        return (number(permission) & 4) != 0;
    }

    public static boolean canWrite(Permission permission) {
        return (number(permission) & 2) != 0;
    }
}
