/** The commands that check, copy, export and import a store's contents. */
@NullMarked
package io.pocketmq.internal.cli.files;

import org.jspecify.annotations.NullMarked;
