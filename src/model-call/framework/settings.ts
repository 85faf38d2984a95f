const MODEL_SPECIFIC_SETTING = /^(?:temperature|top_?[pk]|.*(?:thinking|reasoning|effort|verbosity).*|outputConfig)$/i;

/** Whether another model of the same provider may reject `setting`. */
export function isModelSpecificSetting(setting: string): boolean {
  return MODEL_SPECIFIC_SETTING.test(setting);
}

export function omitSettings(settings: object, isOmitted: (setting: string) => boolean): Record<string, unknown> {
  return Object.fromEntries(Object.entries(settings).filter(([setting]) => !isOmitted(setting)));
}
