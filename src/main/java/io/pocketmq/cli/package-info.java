/** The {@code mqadmin} command line: a thin layer over the admin calls. It needs picocli and jackson-core. */
@NullMarked
package io.pocketmq.cli;

import org.jspecify.annotations.NullMarked;
